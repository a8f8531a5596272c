package io.blockwire.target.testing;

import io.blockwire.fabric.disk.DiskOp;
import io.blockwire.fabric.disk.DiskQueue;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/**
 * A wrapper around the real disk queue of a poller (I/O loop). The wrapper fails, shortens or delays the operations
 * that a test selects. The test's thread owns it, since that thread runs the poller's loop.
 */
public final class FaultyDisks extends WrappingDiskQueue {
    /** The kind of every operation that was submitted, in order. */
    public final List<DiskOp.Kind> log = new ArrayList<>();

    private final List<DiskOp> held = new ArrayList<>();
    private final Deque<Runnable> results = new ArrayDeque<>();
    private final Map<DiskOp.Kind, Integer> errors = new EnumMap<>(DiskOp.Kind.class);
    private Predicate<DiskOp> holds = _ -> false;
    private Predicate<DiskOp> failsOnly = _ -> true;

    private long maxTransferBytes = Long.MAX_VALUE;

    public FaultyDisks(DiskQueue real) {
        super(real);
    }

    /** Returns a predicate that matches the operations on {@code file}. */
    public static Predicate<DiskOp> on(Path file) {
        return op -> {
            try {
                return Files.isSameFile(Path.of("/proc/self/fd/" + op.fd()), file);
            } catch (IOException e) {
                return false;
            }
        };
    }

    /** Restricts the injected errors to the matching operations. */
    public FaultyDisks failingOnly(Predicate<DiskOp> which) {
        failsOnly = which;
        return this;
    }

    /** Makes operations of this kind fail with {@code errno}, or succeed again if it is 0. */
    public void fail(DiskOp.Kind kind, int errno) {
        errors.put(kind, errno);
    }

    public void shortenTo(long bytes) {
        maxTransferBytes = bytes;
    }

    /** Holds back matching operations until {@link #release}. Operations that are already held stay held. */
    public void hold(Predicate<DiskOp> which) {
        holds = which;
    }

    public int held() {
        return held.size();
    }

    public void release() {
        holds = _ -> false;
        held.forEach(this::forward);
        held.clear();
    }

    @Override
    public void submit(DiskOp op) {
        log.add(op.kind());
        if (holds.test(op)) {
            held.add(op);
        } else {
            forward(op);
        }
    }

    private void forward(DiskOp op) {
        int errno = errors.getOrDefault(op.kind(), 0);
        if (errno != 0 && failsOnly.test(op)) {
            results.add(() -> op.onResult(-errno));
        } else if (op.length() > maxTransferBytes
                && (op.kind() == DiskOp.Kind.READ || op.kind() == DiskOp.Kind.WRITE)) {
            real.submit(
                    new DiskOp() {
                        @Override
                        public void onResult(long result) {
                            op.onResult(result);
                        }
                    }.setToPrefixOf(op, maxTransferBytes));
        } else {
            real.submit(op);
        }
    }

    @Override
    public int poll() {
        int count = results.size();
        for (int i = 0; i < count; i++) {
            results.remove().run();
        }
        return count + real.poll();
    }

    @Override
    public int flush() {
        return real.flush() + results.size();
    }
}
