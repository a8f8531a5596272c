package io.blockwire.system.sim;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.function.Consumer;
import java.util.random.RandomGenerator;

/**
 * The contents of one image file, both in the page cache and on the disk. They outlive each run of the target. The
 * simulation's thread owns it.
 */
final class SimulatedImage {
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

        /** Whether a sync of this block has failed. Linux then marks the page clean, and never writes it again. */
        boolean writebackFailed;

        Block(byte[] bytes, long order) {
            this.bytes = bytes;
            this.order = order;
        }
    }

    /** Creates an image of zeroes. The real {@code file} has the image's length, but none of its data. */
    SimulatedImage(Path file) {
        this.file = file;
        Arrays.fill(cached, new Block(new byte[BLOCK], 0));
        System.arraycopy(cached, 0, durable, 0, BLOCKS);
    }

    byte[] read(int block) {
        return cached[block].bytes;
    }

    /** Returns the length in blocks. */
    int length() {
        return length;
    }

    /** Truncates or extends the image. Truncated blocks are lost at once, on the disk as well as in the cache. */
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

    /**
     * Starts a sync, which covers only the writes made so far. Returns a callback that ends the sync, and whose
     * argument says whether the sync succeeded.
     */
    Consumer<Boolean> beginSync() {
        Block[] covered = cached.clone();
        return success -> {
            syncHasFailed |= !success;
            for (int i = 0; i < BLOCKS; i++) {
                covered[i].writebackFailed |= !success;
                if (!covered[i].writebackFailed && covered[i].order > durable[i].order) {
                    durable[i] = covered[i];
                }
            }
        };
    }

    /** Returns whether a sync has failed since the last power cut. */
    boolean syncHasFailed() {
        return syncHasFailed;
    }

    /** Discards the page cache. A random quarter of the unsynced blocks is taken to have reached the disk. */
    void cutPower(RandomGenerator random) {
        syncHasFailed = false;
        for (int i = 0; i < BLOCKS; i++) {
            cached[i] = random.nextInt(4) == 0 ? cached[i] : durable[i];
            durable[i] = cached[i];
        }
    }
}
