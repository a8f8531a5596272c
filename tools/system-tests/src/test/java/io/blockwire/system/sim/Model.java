package io.blockwire.system.sim;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * What a volume may hold. A read may see any write that began before it ended, unless a second write began after that
 * one ended, and was acknowledged before the read began. A cut of power takes back the acknowledgements that no flush
 * covers.
 */
final class Model {
    private static final long OPEN = Long.MAX_VALUE;

    private final List<Write> writes = new ArrayList<>();
    private long time;

    /** It is known by the time of its start, which its blocks carry unless they are zeroes. */
    static final class Write {
        final int first;
        final int count;
        final boolean zeroes;
        final long start;
        long end = OPEN;
        boolean acknowledged;
        boolean durable;
        boolean doubtful;

        Write(int first, int count, boolean zeroes, long start) {
            this.first = first;
            this.count = count;
            this.zeroes = zeroes;
            this.start = start;
        }

        byte[] content(int block) {
            ByteBuffer bytes = ByteBuffer.allocate(Medium.BLOCK);
            while (!zeroes && bytes.hasRemaining()) {
                bytes.putInt((int) start).putShort((short) block).putShort((short) bytes.position());
            }
            return bytes.array();
        }

        boolean binds() {
            return acknowledged && !doubtful;
        }
    }

    /** {@code origin} keeps its blocks apart from those of another volume. */
    Model(long origin) {
        time = origin;
        end(begin(0, Medium.BLOCKS, true), true);
        onFlushed(now());
    }

    long now() {
        return ++time;
    }

    Write begin(int first, int count, boolean zeroes) {
        writes.add(new Write(first, count, zeroes, now()));
        return writes.getLast();
    }

    /** One that failed may have landed, in whole or in part. */
    void end(Write write, boolean acknowledged) {
        write.end = now();
        write.acknowledged = acknowledged;
    }

    void onFlushed(long flushStart) {
        writes.forEach(write -> write.durable |= write.binds() && write.end < flushStart);
    }

    void onPowerCut() {
        writes.forEach(write -> write.doubtful |= !write.durable);
    }

    void check(int block, byte[] found, long readStart) {
        List<Write> here = writes.stream()
                .filter(write -> block >= write.first && block < write.first + write.count)
                .toList();
        long latest = here.stream()
                .filter(write -> write.binds() && write.end < readStart)
                .mapToLong(write -> write.start)
                .max()
                .orElseThrow();
        List<Write> possible = here.stream().filter(write -> write.end > latest).toList();
        if (possible.stream().noneMatch(write -> Arrays.equals(write.content(block), found))) {
            throw new AssertionError("block " + block + " begins with write "
                    + ByteBuffer.wrap(found).getInt() + ", and must be all of one of "
                    + possible.stream()
                            .map(write -> write.zeroes ? 0 : write.start)
                            .toList());
        }
    }
}
