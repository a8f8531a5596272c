package io.blockwire.system.sim;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.function.Consumer;
import java.util.random.RandomGenerator;

/** What an image holds: in the kernel's cache, and on the disk beneath. It outlives targets. */
final class Medium {
    static final int BLOCK = 512;
    static final int BLOCKS = 512;

    private final Block[] cached = new Block[BLOCKS];
    private final Block[] durable = new Block[BLOCKS];
    private long writes;
    private boolean syncHasFailed;
    private final Path file;
    private int length = BLOCKS;

    private static final class Block {
        final byte[] bytes;
        final long order;

        /** Linux takes a page for clean once writing it has failed. */
        boolean givenUp;

        Block(byte[] bytes, long order) {
            this.bytes = bytes;
            this.order = order;
        }
    }

    /** {@code file} has its length, and none of its data. */
    Medium(Path file) {
        this.file = file;
        Arrays.fill(cached, new Block(new byte[BLOCK], 0));
        System.arraycopy(cached, 0, durable, 0, BLOCKS);
    }

    byte[] read(int block) {
        return cached[block].bytes;
    }

    /** In blocks. */
    int length() {
        return length;
    }

    /** What is cut off is lost at once, on the disk too. */
    void setLength(int blocks) {
        Arrays.fill(cached, blocks, BLOCKS, new Block(new byte[BLOCK], ++writes));
        System.arraycopy(cached, blocks, durable, blocks, BLOCKS - blocks);
        length = blocks;
        try (RandomAccessFile image = new RandomAccessFile(file.toFile(), "rw")) {
            image.setLength((long) blocks * BLOCK);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    void write(int block, byte[] bytes) {
        cached[block] = new Block(bytes, ++writes);
    }

    /** A sync covers only what had been written when it began. The result ends it, well or badly. */
    Consumer<Boolean> beginSync() {
        Block[] covered = cached.clone();
        return success -> {
            syncHasFailed |= !success;
            for (int i = 0; i < BLOCKS; i++) {
                covered[i].givenUp |= !success;
                if (!covered[i].givenUp && covered[i].order > durable[i].order) {
                    durable[i] = covered[i];
                }
            }
        };
    }

    /** Since the last cut of power. */
    boolean syncHasFailed() {
        return syncHasFailed;
    }

    /** Some of what was not synced had reached the disk. */
    void cutPower(RandomGenerator random) {
        syncHasFailed = false;
        for (int i = 0; i < BLOCKS; i++) {
            cached[i] = random.nextInt(4) == 0 ? cached[i] : durable[i];
            durable[i] = cached[i];
        }
    }
}
