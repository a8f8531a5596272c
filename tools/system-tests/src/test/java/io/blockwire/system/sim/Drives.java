package io.blockwire.system.sim;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.disk.DiskOp;
import io.blockwire.fabric.disk.DiskQueue;
import io.blockwire.fabric.linux.Epoll;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.pool.Segment;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import java.util.random.RandomGenerator;
import java.util.stream.Collectors;

/** The disks of one life of the target. They take operations in any order, cut transfers short, stall and fail. */
final class Drives {
    private final RandomGenerator random;
    private final LongSupplier clock;
    private final Map<String, Medium> media;
    private final List<DiskOp.Kind> failing = new ArrayList<>();
    private final List<Queue> queues = new ArrayList<>();
    private boolean stallsNext;
    private long stallNs;
    private boolean prompt;
    private boolean dead;

    /** {@code media} are by the names of their files. */
    Drives(RandomGenerator random, LongSupplier clock, Map<String, Medium> media) {
        this.random = random;
        this.clock = clock;
        this.media = media;
    }

    void failNext(DiskOp.Kind kind) {
        failing.add(kind);
    }

    void stallNext(long ns) {
        stallsNext = true;
        stallNs = ns;
    }

    /** From now on nothing fails or waits for the clock. */
    void heal() {
        prompt = true;
        failing.clear();
    }

    /** The target is dead: nothing that it still does reaches a medium. */
    void unplug() {
        heal();
        dead = true;
    }

    /** Takes the place of a poller's real queue. */
    DiskQueue replace(DiskQueue real) {
        real.close();
        queues.add(new Queue());
        return queues.getLast();
    }

    /** Whether a write of an image's last block is on its way, which would hide a truncation. */
    boolean isWritingEndOf(Medium medium) {
        return queues.stream()
                .flatMap(queue -> queue.pending.stream())
                .map(Queue.Pending::op)
                .anyMatch(op -> op.kind() == DiskOp.Kind.WRITE
                        && op.offset() + op.length() == Medium.BLOCKS * Medium.BLOCK
                        && mediumOf(op) == medium);
    }

    private Medium mediumOf(DiskOp op) {
        try {
            return media.get(Files.readSymbolicLink(Path.of("/proc/self/fd/" + op.fd()))
                    .getFileName()
                    .toString()
                    .replace(" (deleted)", ""));
        } catch (IOException e) {
            throw new AssertionError("an operation on a file that is closed", e);
        }
    }

    private long perform(DiskOp op, Consumer<Boolean> sync) {
        if (dead) {
            return -Errno.EIO;
        }
        boolean fails = failing.remove(op.kind());
        if (op.kind() == DiskOp.Kind.SYNC) {
            sync.accept(!fails);
            return fails ? -Errno.EIO : 0;
        }
        Medium medium = mediumOf(op);
        boolean transfer = op.kind() == DiskOp.Kind.READ || op.kind() == DiskOp.Kind.WRITE;
        int all = (int) (op.length() / Medium.BLOCK);
        int blocks = fails || (transfer && random.nextInt(8) == 0) ? 1 + random.nextInt(all) : all;
        int first = (int) (op.offset() / Medium.BLOCK);
        if (op.kind() == DiskOp.Kind.READ) {
            blocks = Math.clamp(medium.length() - first, 0, blocks);
        } else if (transfer && first + blocks > medium.length()) {
            medium.setLength(first + blocks);
        }
        for (int i = 0; i < blocks; i++) {
            int block = first + i;
            if (op.kind() == DiskOp.Kind.READ) {
                memoryOf(op, i).copyFrom(MemorySegment.ofArray(medium.read(block)));
            } else {
                medium.write(block, transfer ? memoryOf(op, i).toArray(ValueLayout.JAVA_BYTE) : new byte[Medium.BLOCK]);
            }
        }
        return fails ? -Errno.EIO : transfer ? (long) blocks * Medium.BLOCK : 0;
    }

    private static MemorySegment memoryOf(DiskOp op, int block) {
        long skip = op.dataOffset() + (long) block * Medium.BLOCK;
        Segment link = op.data();
        for (; skip >= link.length(); link = link.next()) {
            skip -= link.length();
        }
        return Memory.view(link.address() + skip, Medium.BLOCK);
    }

    private final class Queue implements DiskQueue {
        private final List<Pending> pending = new ArrayList<>();

        private record Pending(DiskOp op, long dueNs, Consumer<Boolean> sync) {}

        @Override
        public void submit(DiskOp op) {
            long delayNs = stallsNext ? stallNs : random.nextLong(1L << random.nextInt(10, 23));
            stallsNext = false;
            pending.add(new Pending(
                    op,
                    clock.getAsLong() + delayNs,
                    op.kind() == DiskOp.Kind.SYNC ? mediumOf(op).beginSync() : null));
        }

        @Override
        public int poll() {
            List<Pending> due = pending.stream()
                    .filter(each -> prompt || each.dueNs <= clock.getAsLong())
                    .collect(Collectors.toCollection(ArrayList::new));
            pending.removeAll(due);
            Collections.shuffle(due, random);
            due.forEach(each -> each.op.onResult(perform(each.op, each.sync)));
            return due.size();
        }

        @Override
        public int flush() {
            return 0;
        }

        @Override
        public String engine() {
            return "simulated";
        }

        @Override
        public int depthPerFile() {
            return 8;
        }

        @Override
        public void registerWith(Epoll epoll) {}

        @Override
        public void close() {
            assertThat(pending).as("operations that outlive their queue").isEmpty();
        }
    }
}
