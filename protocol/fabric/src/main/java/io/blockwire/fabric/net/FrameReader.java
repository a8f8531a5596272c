package io.blockwire.fabric.net;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.pool.Extent;
import io.blockwire.fabric.pool.Segment;
import io.blockwire.wire.Le;
import org.jspecify.annotations.Nullable;

/**
 * Cuts a byte stream into frames, however it was split. A frame is a header, which a subclass parses, and perhaps data
 * with padding and a CRC32C.
 *
 * <p>One read takes in many small frames, whose data is then copied out or used where it lies. The part of a frame's
 * data that has not arrived with its header is read straight into place. While large data is expected, reads look only
 * a little way ahead, so that nearly all of it goes that way.
 */
public abstract class FrameReader {
    /** Larger data than this is worth a system call to save its copy. */
    public static final int LARGE_DATA = 8192;

    private static final int SHORT_LOOK_AHEAD = 512;
    /** Few, so that the peer has answers to work on while more of what it sent is taken in. */
    private static final int MAX_READS_PER_CALL = 2;

    private static final int IOVEC_BYTES = 64 * (int) TcpSocket.IOVEC;

    private enum State {
        HEADER,
        DATA,
        TRAILER,
        STOPPED
    }

    protected final Checksum checksum;
    private final TcpSocket socket;
    private final long iovecs;
    private final long carried;
    private final long buffer;
    private final int capacity;
    private State state = State.HEADER;
    private int position;
    private int limit;
    private long reads;
    private long copied;

    private @Nullable Segment chain;
    private int chainOffset;
    private int dataLength;
    private int padding;
    private int digestLength;
    private @Nullable Segment segment;
    private int segmentOffset;
    private int dataLeft;

    /** {@code memory} has {@link #memoryFor} bytes. The readers of one thread may share {@code input}. */
    protected FrameReader(TcpSocket socket, long memory, Extent input, Checksum checksum) {
        this.socket = socket;
        this.checksum = checksum;
        iovecs = memory;
        carried = memory + IOVEC_BYTES;
        buffer = input.address();
        capacity = (int) input.length();
    }

    /** What a read leaves unparsed is less than the longest header. */
    protected static int memoryFor(int longestHeader) {
        return IOVEC_BYTES + longestHeader;
    }

    /**
     * Looks at the bytes that have come. If the header is whole, it calls {@link #begin} and returns true; or it stops
     * the reader.
     */
    protected abstract boolean parseHeader(long at, int available);

    /** The frame has begun. If it has data, this calls {@link #into}, or else that data is dropped. */
    protected abstract void onHeader(int dataLength);

    protected abstract void onFrame(boolean dataIntact);

    /** The reader has stopped. {@code fault} is null if the peer merely closed. */
    protected abstract void onEnd(@Nullable String fault);

    protected abstract boolean expectsLargeData();

    /** A digest covers the padding too. A frame without data has neither. */
    protected final void begin(int headerBytes, int dataBytes, int paddingBytes, boolean digest) {
        position += headerBytes;
        dataLength = dataBytes;
        dataLeft = dataBytes;
        padding = paddingBytes;
        digestLength = digest ? Integer.BYTES : 0;
        drop();
        state = dataBytes == 0 ? State.HEADER : State.DATA;
        onHeader(dataBytes);
        if (state == State.HEADER) {
            onFrame(true);
        }
    }

    /** Has the frame's data go into a chain, from {@code offset} on. What does not fit is dropped, unchecked. */
    public final void into(Segment to, int offset) {
        chain = to;
        chainOffset = offset;
        segment = to;
        segmentOffset = 0;
        dataLeft = dataLength + offset;
        advance(offset);
    }

    /** Drops the rest of the frame's data, unchecked. Its chain is not touched again. */
    public final void drop() {
        chain = null;
        segment = null;
    }

    /** Where the frame's data lies if the whole frame has come, and else 0. It stays until its handler is done. */
    public final long dataInPlace() {
        return limit - position - padding - digestLength >= dataLength ? buffer + position : 0;
    }

    public final void stop() {
        state = State.STOPPED;
    }

    /** The system calls so far that returned something. */
    public final long reads() {
        return reads;
    }

    /** The bytes of data that were copied, and not read into place. */
    public final long copied() {
        return copied;
    }

    /** Throws away what the socket holds. */
    public final void discard() {
        socket.discardInput(buffer, capacity);
    }

    /** Reads and delivers a bounded amount. Returns whether that was all that the socket had. */
    public final boolean read() {
        for (int i = 0; i < MAX_READS_PER_CALL && state != State.STOPPED; i++) {
            limit -= position;
            position = 0;
            if (limit > 0) {
                Memory.copy(carried, buffer, limit);
            }
            int count = 0;
            int direct = 0;
            int offset = segmentOffset;
            for (Segment link = segment; state == State.DATA && link != null && direct < dataLeft; link = link.next()) {
                int bytes = Math.min(link.length() - offset, dataLeft - direct);
                TcpSocket.putIovec(iovecs + count++ * TcpSocket.IOVEC, link.address() + offset, bytes);
                direct += bytes;
                offset = 0;
            }
            int ahead = expectsLargeData() ? SHORT_LOOK_AHEAD : capacity - limit;
            TcpSocket.putIovec(iovecs + count++ * TcpSocket.IOVEC, buffer + limit, ahead);
            long result = socket.readv(iovecs, count);
            if (result < 0) {
                stop();
                onEnd(result == TcpSocket.CLOSED ? null : TcpSocket.describe(result));
                return true;
            }
            reads += Long.signum(result);
            int placed = (int) Math.min(result, direct);
            advance(placed);
            limit += (int) result - placed;
            parse();
            if (position < limit && state != State.STOPPED) {
                Memory.copy(buffer + position, carried, limit - position);
            }
            if (result < direct + ahead) {
                return true;
            }
        }
        return state == State.STOPPED;
    }

    private void parse() {
        boolean progress = true;
        while (progress) {
            progress = switch (state) {
                case HEADER -> parseHeader(buffer + position, limit - position);
                case DATA -> parseData();
                case TRAILER -> parseTrailer();
                case STOPPED -> false;
            };
        }
    }

    private boolean parseData() {
        while (dataLeft > 0 && position < limit) {
            int count = Math.min(dataLeft, limit - position);
            if (segment == null) {
                chain = null;
            } else {
                count = Math.min(count, segment.length() - segmentOffset);
                if (buffer + position != segment.address() + segmentOffset) {
                    Memory.copy(buffer + position, segment.address() + segmentOffset, count);
                    copied += count;
                }
            }
            position += count;
            advance(count);
        }
        if (dataLeft > 0) {
            return false;
        }
        state = State.TRAILER;
        return parseTrailer();
    }

    private boolean parseTrailer() {
        long at = buffer + position;
        if (limit - position < padding + digestLength) {
            return false;
        }
        position += padding + digestLength;
        boolean intact = true;
        if (digestLength != 0 && chain != null) {
            int _ = checksum.of(chain, chainOffset, dataLength);
            intact = checksum.followedBy(at, padding) == Le.get32(Memory.ALL, at + padding);
        }
        state = State.HEADER;
        onFrame(intact);
        return true;
    }

    private void advance(int bytes) {
        dataLeft -= bytes;
        segmentOffset += bytes;
        while (segment != null && segmentOffset >= segment.length()) {
            segmentOffset -= segment.length();
            segment = segment.next();
        }
    }
}
