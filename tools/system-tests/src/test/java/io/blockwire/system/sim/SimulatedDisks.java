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

/**
 * The simulated disk queues of one run of the target. They complete operations out of order, shorten transfers, stall
 * and fail. The simulation's thread owns them.
 */
final class SimulatedDisks {
    private final RandomGenerator random;
    private final LongSupplier clock;
    private final Map<String, SimulatedImage> images;
    private final List<DiskOp.Kind> failing = new ArrayList<>();
    private final List<SimulatedQueue> queues = new ArrayList<>();
    private boolean stallsNext;
    private long stallNs;
    private boolean faultsEnded;
    private boolean targetKilled;

    /** Creates the disks. The keys of {@code images} are the names of the image files. */
    SimulatedDisks(RandomGenerator random, LongSupplier clock, Map<String, SimulatedImage> images) {
        this.random = random;
        this.clock = clock;
        this.images = images;
    }

    void failNext(DiskOp.Kind kind) {
        failing.add(kind);
    }

    void stallNext(long ns) {
        stallsNext = true;
        stallNs = ns;
    }

    /** Makes all later operations succeed without delay. */
    void endFaults() {
        faultsEnded = true;
        failing.clear();
    }

    /** Makes all later operations fail without reaching an image, because the target has been killed. */
    void onTargetKilled() {
        endFaults();
        targetKilled = true;
    }

    /** Closes a poller thread's real disk queue, and returns a simulated queue to use instead. */
    DiskQueue replace(DiskQueue real) {
        real.close();
        queues.add(new SimulatedQueue());
        return queues.getLast();
    }

    /**
     * Returns whether a write to the image's last block is in flight. Such a write would restore a truncated image's
     * length, and so hide the truncation.
     */
    boolean isWritingEndOf(SimulatedImage image) {
        return queues.stream()
                .flatMap(queue -> queue.pending.stream())
                .map(SimulatedQueue.Pending::op)
                .anyMatch(op -> op.kind() == DiskOp.Kind.WRITE
                        && op.offset() + op.length() == SimulatedImage.BLOCKS * SimulatedImage.BLOCK
                        && imageOf(op) == image);
    }

    private SimulatedImage imageOf(DiskOp op) {
        try {
            return images.get(Files.readSymbolicLink(Path.of("/proc/self/fd/" + op.fd()))
                    .getFileName()
                    .toString()
                    .replace(" (deleted)", ""));
        } catch (IOException e) {
            throw new AssertionError("an operation on a file that is closed", e);
        }
    }

    private long perform(DiskOp op, Consumer<Boolean> sync) {
        if (targetKilled) {
            return -Errno.EIO;
        }
        boolean fails = failing.remove(op.kind());
        if (op.kind() == DiskOp.Kind.SYNC) {
            sync.accept(!fails);
            return fails ? -Errno.EIO : 0;
        }
        SimulatedImage image = imageOf(op);
        boolean transfer = op.kind() == DiskOp.Kind.READ || op.kind() == DiskOp.Kind.WRITE;
        int all = (int) (op.length() / SimulatedImage.BLOCK);
        int blocks = fails || (transfer && random.nextInt(8) == 0) ? 1 + random.nextInt(all) : all;
        int first = (int) (op.offset() / SimulatedImage.BLOCK);
        if (op.kind() == DiskOp.Kind.READ) {
            blocks = Math.clamp(image.length() - first, 0, blocks);
        } else if (transfer && first + blocks > image.length()) {
            image.setLength(first + blocks);
        }
        for (int i = 0; i < blocks; i++) {
            int block = first + i;
            if (op.kind() == DiskOp.Kind.READ) {
                memoryOf(op, i).copyFrom(MemorySegment.ofArray(image.read(block)));
            } else {
                image.write(
                        block,
                        transfer ? memoryOf(op, i).toArray(ValueLayout.JAVA_BYTE) : new byte[SimulatedImage.BLOCK]);
            }
        }
        return fails ? -Errno.EIO : transfer ? (long) blocks * SimulatedImage.BLOCK : 0;
    }

    private static MemorySegment memoryOf(DiskOp op, int block) {
        long skip = op.dataOffset() + (long) block * SimulatedImage.BLOCK;
        Segment segment = op.data();
        for (; skip >= segment.length(); segment = segment.next()) {
            skip -= segment.length();
        }
        return Memory.view(segment.address() + skip, SimulatedImage.BLOCK);
    }

    private final class SimulatedQueue implements DiskQueue {
        private final List<Pending> pending = new ArrayList<>();

        private record Pending(DiskOp op, long dueNs, Consumer<Boolean> sync) {}

        @Override
        public void submit(DiskOp op) {
            long delayNs = stallsNext ? stallNs : random.nextLong(1L << random.nextInt(10, 23));
            stallsNext = false;
            pending.add(new Pending(
                    op,
                    clock.getAsLong() + delayNs,
                    op.kind() == DiskOp.Kind.SYNC ? imageOf(op).beginSync() : null));
        }

        @Override
        public int poll() {
            List<Pending> due = pending.stream()
                    .filter(each -> faultsEnded || each.dueNs <= clock.getAsLong())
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
