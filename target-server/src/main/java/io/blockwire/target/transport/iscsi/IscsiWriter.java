package io.blockwire.target.transport.iscsi;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.net.Checksum;
import io.blockwire.fabric.net.Outbox;
import io.blockwire.fabric.pool.Segment;
import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.iscsi.Bhs;

/** Frames iSCSI PDUs into an {@link Outbox}: build the header at {@link #header}, then send it with its data. */
final class IscsiWriter {
    /** A header, padding and two digests. */
    private static final int FRAMING = Bhs.LENGTH + 3 * Integer.BYTES;

    private static final int MAX_PIECES = 64;

    private final Outbox outbox;
    private final Checksum checksum;
    private boolean headerDigest;
    private boolean dataDigest;

    IscsiWriter(Outbox outbox, Checksum checksum) {
        this.outbox = outbox;
        this.checksum = checksum;
    }

    void agree(SessionParameters parameters) {
        headerDigest = parameters.headerDigest();
        dataDigest = parameters.dataDigest();
    }

    /** Whether another PDU fits, and a Reject after it. */
    boolean hasRoom() {
        return outbox.hasSpace(2 * FRAMING, MAX_PIECES);
    }

    long header() {
        return outbox.next();
    }

    /** The data must stay in place until the outbox has written it. */
    void send(long data, int length) {
        sendHeader();
        if (length > 0) {
            outbox.appendExternal(data, length);
            sendTrailer(length, dataDigest ? checksum.of(data, length) : 0);
        }
    }

    /**
     * Part of a chain. Unless {@code loan} is 0 the bytes lie there, and the chain is their {@link Outbox#appendZeroCopy home}.
     */
    void send(Segment chain, int offset, int length, long zeroCopyAddress) {
        sendHeader();
        int start = 0;
        for (Segment link = chain;
                link != null && start < offset + length;
                start += link.length(), link = link.next()) {
            int from = Math.max(start, offset);
            int count = Math.min(start + link.length(), offset + length) - from;
            if (count > 0) {
                long home = link.address() + from - start;
                outbox.appendZeroCopy(zeroCopyAddress == 0 ? home : zeroCopyAddress + from, home, count);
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
        long header = outbox.append(Bhs.LENGTH);
        if (headerDigest) {
            LittleEndian.put32(Memory.ALL, outbox.append(Integer.BYTES), checksum.of(header, Bhs.LENGTH));
        }
    }

    /** {@code digest} is the checksum's latest, to which any padding is added. */
    private void sendTrailer(int length, int digest) {
        int padding = Bhs.padding(length);
        int whole = digest;
        if (padding > 0) {
            long zeroes = outbox.append(padding);
            Memory.zero(zeroes, padding);
            whole = dataDigest ? checksum.followedBy(zeroes, padding) : 0;
        }
        if (dataDigest) {
            LittleEndian.put32(Memory.ALL, outbox.append(Integer.BYTES), whole);
        }
    }
}
