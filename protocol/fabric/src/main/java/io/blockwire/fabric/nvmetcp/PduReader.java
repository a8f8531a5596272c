package io.blockwire.fabric.nvmetcp;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.net.Checksum;
import io.blockwire.fabric.net.FrameReader;
import io.blockwire.fabric.net.TcpSocket;
import io.blockwire.fabric.pool.Extent;
import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.nvmetcp.FatalErrorStatus;
import io.blockwire.wire.nvmetcp.Pdu;
import jdk.internal.vm.annotation.Contended;
import org.jspecify.annotations.Nullable;

/**
 * The parser of an NVMe/TCP connection's input (NVMe-oF 1.1, "NVMe/TCP PDUs"). It splits the stream into PDUs, and
 * checks what can be checked without knowing the NVMe commands in flight: the common header and the digests. The thread
 * that runs the connection owns the reader.
 */
@Contended
public final class PduReader extends FrameReader {
    /**
     * An upper bound on the bytes of a header with its digest and padding. These end at the data offset (PDO), which is
     * a one-byte field.
     */
    private static final int LONGEST_HEADER = 256;

    /** The bytes of private memory that a reader needs. */
    public static final int MEMORY = Pdu.MAX_HEADER_LENGTH + memoryFor(LONGEST_HEADER);

    /** The receiver of the parsed PDUs. A {@code header} address stays valid until the next PDU's header arrives. */
    public interface Handler {
        /**
         * Called for each valid header. If {@code dataLength} is not 0, the handler must call {@link #into} or stop the
         * reader.
         */
        void onHeader(int type, long header, int dataLength);

        /** Called when the whole PDU has arrived. {@code dataIntact} is false if the data digest was wrong. */
        void onComplete(int type, long header, boolean dataIntact);

        /**
         * Called on a fatal protocol error, after the reader has stopped. {@code info} is the Fatal Error Information
         * (FEI) for the TermReq.
         */
        void onViolation(FatalErrorStatus error, int info);

        /**
         * Called when the stream has ended and the reader has stopped. {@code fault} is null if the peer simply closed.
         */
        void onEnd(@Nullable String fault);

        /**
         * Returns whether a PDU with large data is expected next. That data is then read directly into its destination
         * buffer, without a copy.
         */
        boolean expectsLargeData();

        /** Returns whether {@link #isReadyFor} may return false for the input of the next socket read. */
        default boolean mayPause() {
            return false;
        }

        /** Called before {@link #onHeader}. Returns false to pause the reader, which asks again when it is resumed. */
        default boolean isReadyFor(int type, long header, int dataLength) {
            return true;
        }
    }

    private final Handler handler;
    private final boolean host;
    private final long header;
    private int digests;
    private int headerLength;

    /**
     * Creates a reader for {@code socket}.
     *
     * @param memory the address of a block of {@link #MEMORY} bytes for this reader alone
     * @param input the input buffer, which all the readers of one thread may share
     * @param host true at the host's end of the connection, and false at the controller's
     */
    public PduReader(TcpSocket socket, long memory, Extent input, boolean host, Checksum checksum, Handler handler) {
        super(socket, memory + Pdu.MAX_HEADER_LENGTH, LONGEST_HEADER, input, checksum);
        this.host = host;
        this.handler = handler;
        header = memory;
    }

    /** Enables the digests that were negotiated: any of {@link Pdu#HDGST} and {@link Pdu#DDGST}. */
    public void useDigests(int agreed) {
        digests = agreed;
    }

    /** Returns the last header, or as much of it as was read. A TermReq carries a copy of these bytes. */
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
            saveHeader(at, Pdu.COMMON_LENGTH);
            return violation(FatalErrorStatus.INVALID_HEADER_FIELD, wrongField);
        }
        int end = length + digestLength(type, Pdu.HDGST);
        long total = Pdu.length(Memory.ALL, at);
        int dataStart = Pdu.takesData(type) && total > end ? LittleEndian.get8(Memory.ALL, at + Pdu.PDO) : end;
        if (available < Math.max(end, dataStart)) {
            return false;
        }
        saveHeader(at, length);
        if (end > length && LittleEndian.get32(Memory.ALL, at + length) != checksum.of(at, length)) {
            return violation(FatalErrorStatus.HEADER_DIGEST_ERROR, LittleEndian.get32(Memory.ALL, at + length));
        }
        if (Pdu.isTermination(type)) {
            stop();
            handler.onEnd("the peer ended the connection: "
                    + FatalErrorStatus.describe(LittleEndian.get16(Memory.ALL, at + Pdu.FES)));
            return false;
        }
        int digest = digestLength(type, Pdu.DDGST);
        // Windows does not count an H2CData PDU's data in PLEN, so DATAL gives the length instead. The handler checks
        // DATAL against the length that its R2T requested.
        int uncountedData = type == Pdu.H2C_DATA ? Math.clamp(Pdu.dataLength(Memory.ALL, at), 0, Integer.MAX_VALUE) : 0;
        int dataLength = total == end ? uncountedData : (int) (total - dataStart - digest);
        if (!handler.isReadyFor(type, header, dataLength)) {
            pause();
            return false;
        }
        begin(dataStart, dataLength, 0, digest != 0);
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

    @Override
    protected boolean mayPause() {
        return handler.mayPause();
    }

    /** Returns the offset of the first invalid field in the common header, or -1 if all are valid. */
    private int wrongField(long at, int type, int length) {
        int end = length + digestLength(type, Pdu.HDGST);
        long total = Pdu.length(Memory.ALL, at);
        int pdo = LittleEndian.get8(Memory.ALL, at + Pdu.PDO);
        int flags = Pdu.flags(Memory.ALL, at);
        if (length == 0 || Pdu.isForHost(type) != host) {
            return Pdu.TYPE;
        } else if (LittleEndian.get8(Memory.ALL, at + Pdu.HLEN) != length) {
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

    private void saveHeader(long at, int length) {
        Memory.copy(at, header, length);
        headerLength = length;
    }

    private boolean violation(FatalErrorStatus error, int info) {
        stop();
        handler.onViolation(error, info);
        return false;
    }
}
