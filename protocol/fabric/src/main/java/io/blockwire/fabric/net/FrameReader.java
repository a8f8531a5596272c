package io.blockwire.fabric.net;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.pool.Extent;
import io.blockwire.fabric.pool.Segment;
import io.blockwire.wire.LittleEndian;
import jdk.internal.vm.annotation.Contended;
import org.jspecify.annotations.Nullable;

/**
 * The base class for parsers that split a TCP byte stream into frames (NVMe/TCP or iSCSI PDUs), however the socket
 * reads happen to divide the stream. A frame is a header, which the subclass parses, and optionally data with padding
 * and a CRC32C digest. The thread that runs the connection owns the reader.
 *
 * <p>One socket read can bring many small frames into the input buffer. Their data is then copied to its destination,
 * or used in place. Data that did not arrive together with its header is read directly into its destination, a chain of
 * buffer segments. While large data is expected, each read takes only a few bytes into the input buffer, so that nearly
 * all the data avoids the copy.
 *
 * <p>A subclass that has no room for the next frame can {@link #pause} before it. The rest of the stream then stays in
 * the socket, and TCP's flow control holds back the peer.
 */
@Contended
public abstract class FrameReader {
    /**
     * The data length in bytes above which a frame's data counts as large: reading it directly into its destination,
     * with an extra system call, then costs less than copying it.
     */
    public static final int LARGE_DATA = 8192;

    /** The most bytes that one socket read puts in the input buffer while large data is expected. */
    private static final int SHORT_LOOK_AHEAD = 512;
    /**
     * The most socket reads in one call of {@link #read}. The limit is low so that the peer gets responses to work on
     * while the rest of its input is still being read.
     */
    private static final int MAX_READS_PER_CALL = 2;

    private static final int IOVEC_BYTES = 64 * (int) TcpSocket.IOVEC;

    private enum State {
        HEADER,
        DATA,
        TRAILER,
        PAUSED,
        STOPPED
    }

    protected final Checksum checksum;
    private ByteStream stream;
    private final long iovecs;
    /**
     * The address at which unparsed bytes are saved between socket reads, since other connections' readers may
     * overwrite the shared input buffer.
     */
    private final long savedInput;

    private final int savedCapacity;
    private final long buffer;
    private final int capacity;
    private final Segment contiguous = new Segment();
    private State state = State.HEADER;
    /** The offset of the first unparsed byte in the input buffer. The valid bytes end at {@code limit}. */
    private int position;

    private int limit;
    private long reads;
    private long copied;

    /** The destination of the current frame's data, or null if the data is being dropped. */
    private @Nullable Segment chain;

    private int chainOffset;
    private int dataLength;
    private int padding;
    private int digestLength;
    /** The buffer segment of {@link #chain} that receives the next byte, at {@code segmentOffset}. */
    private @Nullable Segment segment;

    private int segmentOffset;
    private int dataLeft;

    /** The total length of the iovecs from the last {@link #putDataIovecs}. */
    private int iovecBytes;

    /**
     * Creates a reader for {@code socket}.
     *
     * @param memory the address of a block for this reader alone, whose size comes from {@link #memoryFor}
     * @param longestHeader as given to {@link #memoryFor}
     * @param input the input buffer, which all the readers of one thread may share
     */
    protected FrameReader(TcpSocket socket, long memory, int longestHeader, Extent input, Checksum checksum) {
        stream = socket;
        this.checksum = checksum;
        iovecs = memory;
        savedInput = memory + IOVEC_BYTES;
        savedCapacity = longestHeader + SHORT_LOOK_AHEAD;
        buffer = input.address();
        capacity = (int) input.length();
    }

    /**
     * Returns the bytes of private memory that a reader needs: space for its iovecs, and for the bytes left unparsed
     * after a socket read. Those bytes are always fewer than {@code longestHeader} plus one short look-ahead.
     */
    protected static int memoryFor(int longestHeader) {
        return IOVEC_BYTES + longestHeader + SHORT_LOOK_AHEAD;
    }

    /**
     * Parses a header from the {@code available} bytes at {@code at}. If the header is complete, the implementation
     * calls {@link #begin} and returns true. It returns false if it needs more bytes, or if it has paused or stopped
     * the reader.
     */
    protected abstract boolean parseHeader(long at, int available);

    /**
     * Called when a frame begins. The implementation calls {@link #into} to receive the frame's data; otherwise the
     * data is dropped.
     */
    protected abstract void onHeader(int dataLength);

    /** Called when the whole frame has arrived. {@code dataIntact} is false if the data digest was wrong. */
    protected abstract void onFrame(boolean dataIntact);

    /** Called when the stream has ended and the reader has stopped. {@code fault} is null if the peer simply closed. */
    protected abstract void onEnd(@Nullable String fault);

    /**
     * Returns whether a frame with large data is expected next. If so, a socket read takes only a few bytes into the
     * input buffer, so that the data can be read directly into its destination.
     */
    protected abstract boolean expectsLargeData();

    /**
     * Returns whether {@link #parseHeader} may call {@link #pause} for the input of the next socket read. If so, that
     * read takes no more than the reader can save in its own memory.
     */
    protected abstract boolean mayPause();

    /** Reads from {@code secured} instead of the socket. Call it before the first read. */
    public final void useStream(ByteStream secured) {
        stream = secured;
    }

    /** Returns whether {@link #read} must be called again even if the socket does not become readable. */
    public final boolean hasBufferedInput() {
        return stream.hasBufferedInput() && isReading();
    }

    /** Makes the reader wait before the header that is being parsed, until {@link #resume} is called. */
    protected final void pause() {
        state = State.PAUSED;
    }

    public final boolean isPaused() {
        return state == State.PAUSED;
    }

    /** Delivers the frames that a paused reader has saved, without reading the socket. It may pause again. */
    public final void resume() {
        if (state == State.PAUSED) {
            state = State.HEADER;
            restoreInput();
            parse();
        }
    }

    /** Puts the saved bytes back at the start of the input buffer. */
    private void restoreInput() {
        limit -= position;
        position = 0;
        if (limit > 0) {
            Memory.copy(savedInput, buffer, limit);
        }
    }

    /**
     * Consumes a header and starts its frame. The digest, if there is one, covers the data and the padding. A frame
     * without data has neither padding nor a digest.
     */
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

    /**
     * Directs the current frame's data into a chain of buffer segments, starting {@code offset} bytes in. Data that
     * does not fit is dropped, and the digest is then not checked.
     */
    public final void into(Segment to, int offset) {
        chain = to;
        chainOffset = offset;
        segment = to;
        segmentOffset = 0;
        dataLeft = dataLength + offset;
        advance(offset);
    }

    /**
     * Drops the rest of the current frame's data without checking its digest. The buffer that was passed to
     * {@link #into} is not touched again.
     */
    public final void drop() {
        chain = null;
        segment = null;
    }

    /**
     * Returns the address of the current frame's data in the input buffer if the whole frame has arrived, or else 0.
     * The data stays there until the frame's handler returns.
     */
    public final long dataInPlace() {
        return limit - position - padding - digestLength >= dataLength ? buffer + position : 0;
    }

    /**
     * Returns whether all of the current frame's data has arrived, though not all of it in the input buffer, and has no
     * digest to check. Call it from {@link #onHeader}. If it is true, {@link #takeData} needs nothing from the peer.
     */
    public final boolean canTakeData() {
        int buffered = limit - position;
        return digestLength == 0 && buffered < dataLength && stream.available() >= dataLength - buffered;
    }

    /**
     * Moves all of the current frame's data to {@code address}, or to the destination from {@link #into} if that is 0.
     * Returns false, having stopped the reader, if the socket has failed.
     */
    public final boolean takeData(long address) {
        if (address != 0) {
            into(contiguous.set(address, dataLength, null), 0);
        }
        // The socket's part goes first, so that a failure leaves the destination as it was.
        Segment destination = requireNonNull(chain);
        int buffered = limit - position;
        advance(buffered);
        while (dataLeft > 0) {
            long result = stream.readv(iovecs, putDataIovecs());
            if (result <= 0) {
                stop();
                return false;
            }
            reads++;
            advance((int) result);
        }
        into(destination, chainOffset);
        copyBufferedData();
        dataLeft = 0;
        return true;
    }

    public final void stop() {
        state = State.STOPPED;
    }

    public final boolean isStopped() {
        return state == State.STOPPED;
    }

    /** Returns the number of read system calls that have returned data. */
    public final long reads() {
        return reads;
    }

    /** Returns the number of data bytes that were copied from the input buffer instead of being read into place. */
    public final long copied() {
        return copied;
    }

    /**
     * Discards the socket's pending input, because closing a socket that has unread input would reset the connection.
     */
    public final void discard() {
        stream.discardInput(buffer, capacity);
    }

    /** Reads a bounded amount of input and delivers its frames. Returns false if the socket may have more input. */
    public final boolean read() {
        for (int i = 0; i < MAX_READS_PER_CALL && isReading(); i++) {
            restoreInput();
            int count = putDataIovecs();
            int direct = iovecBytes;
            int ahead = expectsLargeData() || mayPause() ? SHORT_LOOK_AHEAD : capacity - limit;
            TcpSocket.putIovec(iovecs + count++ * TcpSocket.IOVEC, buffer + limit, ahead);
            long result = stream.readv(iovecs, count);
            if (result < 0) {
                stop();
                onEnd(result == TcpSocket.CLOSED ? null : stream.failureText(result));
                return true;
            }
            reads += Long.signum(result);
            int placed = (int) Math.min(result, direct);
            advance(placed);
            limit += (int) result - placed;
            parse();
            if (result < direct + ahead) {
                if (result == 0 || (state == State.DATA && dataLength > LARGE_DATA)) {
                    stream.onAwaitingInput();
                }
                return !hasBufferedInput();
            }
        }
        return !isReading();
    }

    /** Describes the rest of the data's destination in iovecs, and returns their number. Sets {@link #iovecBytes}. */
    private int putDataIovecs() {
        int count = 0;
        int offset = segmentOffset;
        iovecBytes = 0;
        for (Segment link = segment; state == State.DATA && link != null && iovecBytes < dataLeft; link = link.next()) {
            int bytes = Math.min(link.length() - offset, dataLeft - iovecBytes);
            TcpSocket.putIovec(iovecs + count++ * TcpSocket.IOVEC, link.address() + offset, bytes);
            iovecBytes += bytes;
            offset = 0;
        }
        return count;
    }

    private boolean isReading() {
        return state != State.STOPPED && state != State.PAUSED;
    }

    /** Delivers the frames in the input buffer, and saves the bytes that are left. */
    private void parse() {
        boolean progress = true;
        while (progress) {
            progress = switch (state) {
                case HEADER -> parseHeader(buffer + position, limit - position);
                case DATA -> parseData();
                case TRAILER -> parseTrailer();
                case PAUSED, STOPPED -> false;
            };
        }
        if (state != State.STOPPED && limit - position > savedCapacity) {
            stop();
            onEnd("the reader paused with more input than it can save, which is a bug in Blockwire");
        } else if (state != State.STOPPED && position < limit) {
            Memory.copy(buffer + position, savedInput, limit - position);
        }
    }

    private void copyBufferedData() {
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
    }

    private boolean parseData() {
        copyBufferedData();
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
            intact = checksum.followedBy(at, padding) == LittleEndian.get32(Memory.ALL, at + padding);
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
