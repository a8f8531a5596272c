package io.blockwire.tools.copy;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.wire.StructFields;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Copies one disk to the start of another, in chunks, on a pool of threads. Holes and runs of zeroes are zeroed at the
 * destination instead of being transferred.
 *
 * <p>Each thread claims the next byte range to copy under this object's lock. Any thread may read the byte counts.
 */
final class DiskCopier {
    private static final int THREADS = 4;
    private static final int CHUNK_BYTES = 1 << 20;

    /** The largest range of a hole that one thread claims and zeroes at a time. */
    private static final long MAX_HOLE_BYTES = 256L << 20;

    /** The granularity of zero detection: the shortest run of zeroes that is worth its own zeroing request. */
    private static final int ZERO_DETECT_BYTES = 64 << 10;

    private static final MemorySegment ZEROES = StructFields.zeroed(ZERO_DETECT_BYTES);

    final AtomicLong copiedBytes = new AtomicLong();
    final AtomicLong zeroedBytes = new AtomicLong();

    private final Disk source;
    private final Disk destination;
    private final long size;

    /** The first failure of any thread. Once it is set, the threads start on no further byte range. */
    private final AtomicReference<@Nullable Exception> failure = new AtomicReference<>();

    private long nextOffset;

    /** The bytes that one thread handles at a time: a chunk to read, or a hole in the source. */
    private record Range(long start, long length, boolean hole) {}

    DiskCopier(Disk source, Disk destination) {
        this.source = source;
        this.destination = destination;
        size = source.size();
    }

    /** Copies everything and flushes the destination, so the copy is durable on return. */
    void run() throws IOException {
        try (ExecutorService threads = Executors.newFixedThreadPool(THREADS)) {
            IntStream.range(0, THREADS).forEach(_ -> threads.execute(this::copyRanges));
        }
        Exception first = failure.get();
        if (first instanceof IOException cause) {
            throw cause;
        } else if (first != null) {
            throw (RuntimeException) first;
        }
        destination.flush();
    }

    private void copyRanges() {
        try (Arena arena = Arena.ofShared()) {
            MemorySegment buffer = arena.allocate(CHUNK_BYTES, Memory.PAGE);
            for (Range range = claimRange(); range != null; range = claimRange()) {
                if (range.hole) {
                    zero(range.start, range.length);
                } else {
                    copyChunk(range.start, buffer.asSlice(0, range.length));
                }
            }
        } catch (IOException | RuntimeException e) {
            failure.compareAndSet(null, e);
        }
    }

    /**
     * Claims the next byte range for the calling thread to copy. Returns null at the end of the source, or after a
     * failure.
     */
    private synchronized @Nullable Range claimRange() {
        long start = nextOffset;
        if (start == size || failure.get() != null) {
            return null;
        }
        long holeBytes = Math.min(source.nextData(start) - start, MAX_HOLE_BYTES) / CHUNK_BYTES * CHUNK_BYTES;
        nextOffset += holeBytes > 0 ? holeBytes : Math.min(CHUNK_BYTES, size - start);
        return new Range(start, nextOffset - start, holeBytes > 0);
    }

    /**
     * Reads a chunk into {@code data}, and copies it: nonzero runs are written, and runs of zeroes are zeroed at the
     * destination.
     */
    private void copyChunk(long start, MemorySegment data) throws IOException {
        source.read(start, data);
        for (long at = 0, end; at < data.byteSize(); at = end) {
            boolean zeroes = isZero(data, at);
            end = at;
            do {
                end = Math.min(end + ZERO_DETECT_BYTES, data.byteSize());
            } while (end < data.byteSize() && isZero(data, end) == zeroes);
            if (zeroes) {
                zero(start + at, end - at);
            } else {
                destination.write(start + at, data.asSlice(at, end - at));
                copiedBytes.addAndGet(end - at);
            }
        }
    }

    private static boolean isZero(MemorySegment data, long at) {
        long length = Math.min(ZERO_DETECT_BYTES, data.byteSize() - at);
        return MemorySegment.mismatch(data, at, at + length, ZEROES, 0, length) < 0;
    }

    private void zero(long start, long length) throws IOException {
        destination.zero(start, length);
        zeroedBytes.addAndGet(length);
    }
}
