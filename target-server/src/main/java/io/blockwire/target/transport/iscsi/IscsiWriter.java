package io.blockwire.target.transport.iscsi;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.net.Checksum;
import io.blockwire.fabric.net.SocketOutputQueue;
import io.blockwire.fabric.pool.Segment;
import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.iscsi.Bhs;

/**
 * Frames iSCSI PDUs into a {@link SocketOutputQueue}, with their padding and digests (RFC 7143, "iSCSI PDU Formats").
 * Build the header at {@link #header}, and then call {@code send} with the PDU's data. The connection's poller owns it.
 */
final class IscsiWriter {
    /** The bytes that a PDU takes in the output queue's own memory: its header, padding and two digests. */
    private static final int FRAMING = Bhs.LENGTH + 3 * Integer.BYTES;

    /** An upper bound for the iovecs of one PDU and of a Reject after it. A PDU's data lies in up to 32 buffers. */
    private static final int MAX_IOVECS = 64;

    private final SocketOutputQueue outputQueue;
    private final Checksum checksum;
    private boolean headerDigest;
    private boolean dataDigest;

    IscsiWriter(SocketOutputQueue outputQueue, Checksum checksum) {
        this.outputQueue = outputQueue;
        this.checksum = checksum;
    }

    /** Uses the negotiated digests from the next PDU on. */
    void useDigests(SessionParameters parameters) {
        headerDigest = parameters.headerDigest();
        dataDigest = parameters.dataDigest();
    }

    /** Whether the output queue has space for another PDU, and for a Reject after it. */
    boolean hasSpace() {
        return outputQueue.hasSpace(2 * FRAMING, MAX_IOVECS);
    }

    /** Returns the address at which to build the next PDU's header. */
    long header() {
        return outputQueue.next();
    }

    /**
     * Queues the PDU, with the bytes at {@code data}. Those bytes are not copied, and must stay in place until they
     * have been written to the socket.
     */
    void send(long data, int length) {
        sendHeader();
        if (length > 0) {
            outputQueue.appendExternal(data, length);
            sendTrailer(length, dataDigest ? checksum.of(data, length) : 0);
        }
    }

    /**
     * Queues the PDU, with part of a buffer chain as its data. If {@code zeroCopyAddress} is not 0, the data is sent
     * from that address in a RAM volume's memory, and the chain is only the {@link SocketOutputQueue#appendZeroCopy
     * fallback buffer}.
     */
    void send(Segment chain, int offset, int length, long zeroCopyAddress) {
        sendHeader();
        int start = 0;
        for (Segment segment = chain;
                segment != null && start < offset + length;
                start += segment.length(), segment = segment.next()) {
            int from = Math.max(start, offset);
            int count = Math.min(start + segment.length(), offset + length) - from;
            if (count > 0) {
                long fallback = segment.address() + from - start;
                outputQueue.appendZeroCopy(zeroCopyAddress == 0 ? fallback : zeroCopyAddress + from, fallback, count);
            }
        }
        sendTrailer(
                length,
                !dataDigest
                        ? 0
                        : zeroCopyAddress == 0
                                ? checksum.of(chain, offset, length)
                                : checksum.of(zeroCopyAddress + offset, length));
    }

    private void sendHeader() {
        long header = outputQueue.append(Bhs.LENGTH);
        if (headerDigest) {
            LittleEndian.put32(Memory.ALL, outputQueue.append(Integer.BYTES), checksum.of(header, Bhs.LENGTH));
        }
    }

    /**
     * Queues the padding and the data digest. {@code digest} must be the last CRC that {@link #checksum} computed,
     * because this continues that CRC over the padding.
     */
    private void sendTrailer(int length, int digest) {
        int padding = Bhs.padding(length);
        int paddedDigest = digest;
        if (padding > 0) {
            long zeroes = outputQueue.append(padding);
            Memory.zero(zeroes, padding);
            paddedDigest = dataDigest ? checksum.followedBy(zeroes, padding) : 0;
        }
        if (dataDigest) {
            LittleEndian.put32(Memory.ALL, outputQueue.append(Integer.BYTES), paddedDigest);
        }
    }
}
