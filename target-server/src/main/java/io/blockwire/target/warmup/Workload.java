package io.blockwire.target.warmup;

import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;

/**
 * The batches of commands that a warm-up host sends in one cycle. The optimising compiler leaves out each branch that
 * it has not seen taken, and a host that takes one later sends the whole compiled method back to the interpreter. So a
 * cycle has all the common kinds of I/O, and is short enough to run several times before the first such compilation.
 * Small I/O is the most frequent, because the compiler inlines the frequent calls. Stateless.
 */
final class Workload {
    static final int VOLUME_BYTES = 2 << 20;
    static final int MAX_DEPTH = 128;
    static final int MAX_BATCH_WRITE_BYTES = 1 << 20;

    private static final int KIB = 1 << 10;
    private static final int PAGE = 4 * KIB;

    private Workload() {}

    /** Returns a cycle's batches, on the volumes 1 to {@code volumes} in turn. */
    static List<Io[]> cycle(int volumes, SplittableRandom random) {
        List<Io[]> batches = new ArrayList<>();
        for (int volume = 1; volume <= volumes; volume++) {
            for (int i = 0; i < 64; i++) {
                batches.add(batch(random, volume, 1, PAGE, 70));
            }
            for (int depth = 2; depth <= 32; depth *= 2) {
                batches.add(batch(random, volume, depth, PAGE, 70));
                batches.add(batch(random, volume, depth, PAGE, 70));
            }
            batches.add(batch(random, volume, MAX_DEPTH, PAGE, 100));
            batches.add(batch(random, volume, MAX_DEPTH, PAGE, 0));
            batches.add(batch(random, volume, 4, Io.BLOCK, 50));
            batches.add(batch(random, volume, 4, 8 * KIB, 50));
            batches.add(batch(random, volume, 4, 36 * KIB, 50));
            batches.add(batch(random, volume, 4, 128 * KIB, 0));

            Io read = new Io(Io.Kind.READ, volume, 0, PAGE / Io.BLOCK);
            Io write = new Io(Io.Kind.WRITE, volume, 0, PAGE / Io.BLOCK);
            batches.add(new Io[] {read, read, write, write, read, write}); // they wait in the range lock
            Io flush = new Io(Io.Kind.FLUSH, volume, 0, 0);
            batches.add(new Io[] {flush, flush});
        }
        return batches;
    }

    /** Returns writes for a RAM volume that no read has had registered yet. */
    static Io[] firstBatch(SplittableRandom random) {
        return batch(random, 1, MAX_DEPTH, PAGE, 0);
    }

    /** Returns a batch whose data is more than a new socket takes at once. */
    static Io[] largestBatch(int volume, SplittableRandom random) {
        return batch(random, volume, 4, 1024 * KIB, 100);
    }

    /** Returns a batch that is still in progress when its first response has arrived, for a host to abandon. */
    static Io[] longBatch(int volume, SplittableRandom random) {
        return batch(random, volume, 16, 64 * KIB, 50);
    }

    private static Io[] batch(SplittableRandom random, int volume, int depth, int bytes, int readPercent) {
        Io[] batch = new Io[depth];
        for (int i = 0; i < depth; i++) {
            Io.Kind kind = random.nextInt(100) < readPercent ? Io.Kind.READ : Io.Kind.WRITE;
            long lba = random.nextLong((VOLUME_BYTES - bytes) / PAGE) * (PAGE / Io.BLOCK);
            batch[i] = new Io(kind, volume, lba, bytes / Io.BLOCK);
        }
        return batch;
    }
}
