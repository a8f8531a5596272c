package io.blockwire.fabric.nvmetcp;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.net.Checksum;
import io.blockwire.fabric.net.FrameReader;
import io.blockwire.fabric.net.TcpSocket;
import io.blockwire.fabric.pool.Extent;
import io.blockwire.wire.Le;
import io.blockwire.wire.nvmetcp.FatalError;
import io.blockwire.wire.nvmetcp.Pdu;
import org.jspecify.annotations.Nullable;

/** Cuts a stream into NVMe/TCP PDUs, and checks all that does not depend on a command. */
public final class PduReader extends FrameReader {
    /** With its padding: PDO is one byte. */
    private static final int LONGEST_HEADER = 256;

    public static final int MEMORY = Pdu.MAX_HEADER_LENGTH + memoryFor(LONGEST_HEADER);

    /** Takes PDUs. A header stays at its address until the next. */
    public interface Handler {
        /** If {@code dataLength} is not 0, it calls {@link #into}, or else stops the reader. */
        void onHeader(int type, long header, int dataLength);

        void onComplete(int type, long header, boolean dataIntact);

        /** The reader has stopped. {@code info} is the TermReq's FEI. */
        void onViolation(FatalError error, int info);

        /** The reader has stopped. {@code fault} is null if the peer merely closed. */
        void onEnd(@Nullable String fault);

        boolean expectsLargeData();
    }

    private final Handler handler;
    private final boolean host;
    private final long header;
    private int digests;
    private int headerLength;

    /**
     * {@code memory} has {@link #MEMORY} bytes. The readers of one thread may share {@code input}. {@code host} says
     * which end reads.
     */
    public PduReader(TcpSocket socket, long memory, Extent input, boolean host, Checksum checksum, Handler handler) {
        super(socket, memory + Pdu.MAX_HEADER_LENGTH, input, checksum);
        this.host = host;
        this.handler = handler;
        header = memory;
    }

    /** Which of {@link Pdu#HDGST} and {@link Pdu#DDGST} were agreed. */
    public void useDigests(int agreed) {
        digests = agreed;
    }

    /** The last header, as far as it could be read: what a TermReq quotes. */
    public Extent lastHeader() {
        return new Extent(header, headerLength);
    }

    @Override
    protected boolean parseHeader(long at, int available) {
        if (available < Pdu.COMMON_LENGTH) {
            return false;
        }
        int type = Pdu.type(Memory.ALL, at);
        int length = Pdu.headerLength(type);
        int wrongField = wrongField(at, type, length);
        if (wrongField >= 0) {
            keep(at, Pdu.COMMON_LENGTH);
            return violation(FatalError.INVALID_HEADER_FIELD, wrongField);
        }
        int end = length + digestLength(type, Pdu.HDGST);
        long total = Pdu.length(Memory.ALL, at);
        int dataStart = Pdu.takesData(type) && total > end ? Le.get8(Memory.ALL, at + Pdu.PDO) : end;
        if (available < Math.max(end, dataStart)) {
            return false;
        }
        keep(at, length);
        if (end > length && Le.get32(Memory.ALL, at + length) != checksum.of(at, length)) {
            return violation(FatalError.HEADER_DIGEST_ERROR, Le.get32(Memory.ALL, at + length));
        }
        if (Pdu.isTermination(type)) {
            stop();
            handler.onEnd("the peer ended the connection: " + FatalError.describe(Le.get16(Memory.ALL, at + Pdu.FES)));
            return false;
        }
        int digest = digestLength(type, Pdu.DDGST);
        // Windows leaves the data of an H2CData out of PLEN. The handler holds DATAL against what its R2T asked for.
        int unannounced = type == Pdu.H2C_DATA ? Math.clamp(Pdu.dataLength(Memory.ALL, at), 0, Integer.MAX_VALUE) : 0;
        begin(dataStart, total == end ? unannounced : (int) (total - dataStart - digest), 0, digest != 0);
        return true;
    }

    @Override
    protected void onHeader(int dataLength) {
        handler.onHeader(Pdu.type(Memory.ALL, header), header, dataLength);
    }

    @Override
    protected void onFrame(boolean dataIntact) {
        handler.onComplete(Pdu.type(Memory.ALL, header), header, dataIntact);
    }

    @Override
    protected void onEnd(@Nullable String fault) {
        handler.onEnd(fault);
    }

    @Override
    protected boolean expectsLargeData() {
        return handler.expectsLargeData();
    }

    /** The offset of the first field of the common header that is wrong, or -1. */
    private int wrongField(long at, int type, int length) {
        int end = length + digestLength(type, Pdu.HDGST);
        long total = Pdu.length(Memory.ALL, at);
        int pdo = Le.get8(Memory.ALL, at + Pdu.PDO);
        int flags = Pdu.flags(Memory.ALL, at);
        if (length == 0 || Pdu.isForHost(type) != host) {
            return Pdu.TYPE;
        } else if (Le.get8(Memory.ALL, at + Pdu.HLEN) != length) {
            return Pdu.HLEN;
        } else if (Pdu.takesDigests(type) && (flags & Pdu.HDGST) != (digests & Pdu.HDGST)) {
            return Pdu.FLAGS;
        } else if (total == end || Pdu.isTermination(type)) {
            return -1;
        } else if (total < end || total > Integer.MAX_VALUE || !Pdu.takesData(type)) {
            return Pdu.PLEN;
        } else if ((flags & Pdu.DDGST) != (digests & Pdu.DDGST)) {
            return Pdu.FLAGS;
        } else if (pdo < end || pdo % Integer.BYTES != 0) {
            return Pdu.PDO;
        }
        return total <= pdo + digestLength(type, Pdu.DDGST) ? Pdu.PLEN : -1;
    }

    private int digestLength(int type, int which) {
        return (digests & which) != 0 && Pdu.takesDigests(type) ? Pdu.DIGEST_LENGTH : 0;
    }

    private void keep(long at, int length) {
        Memory.copy(at, header, length);
        headerLength = length;
    }

    private boolean violation(FatalError error, int info) {
        stop();
        handler.onViolation(error, info);
        return false;
    }
}
