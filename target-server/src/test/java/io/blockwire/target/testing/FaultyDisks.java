package io.blockwire.target.testing;

import io.blockwire.fabric.disk.DiskOp;
import io.blockwire.fabric.disk.DiskQueue;
import io.blockwire.fabric.linux.Epoll;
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

/** Stands between a poller and its real disk queue, and fails, shortens or holds what a test names. */
public final class FaultyDisks implements DiskQueue {
    /** The kinds of the operations that were asked for, in order. */
    public final List<DiskOp.Kind> log = new ArrayList<>();

    private final DiskQueue real;
    private final List<DiskOp> held = new ArrayList<>();
    private final Deque<Runnable> results = new ArrayDeque<>();
    private final Map<DiskOp.Kind, Integer> errors = new EnumMap<>(DiskOp.Kind.class);
    private Predicate<DiskOp> holds = _ -> false;
    private Predicate<DiskOp> where = _ -> true;

    private long longest = Long.MAX_VALUE;

    public FaultyDisks(DiskQueue real) {
        this.real = real;
    }

    public static Predicate<DiskOp> on(Path file) {
        return op -> {
            try {
                return Files.isSameFile(Path.of("/proc/self/fd/" + op.fd()), file);
            } catch (IOException e) {
                return false;
            }
        };
    }

    /** Errors hit only these from now on. */
    public FaultyDisks only(Predicate<DiskOp> which) {
        where = which;
        return this;
    }

    /** With 0, that kind works again. */
    public void fail(DiskOp.Kind kind, int errno) {
        errors.put(kind, errno);
    }

    public void shortenTo(long bytes) {
        longest = bytes;
    }

    /** Keeps these from the disk, from now on. What is held already stays so. */
    public void hold(Predicate<DiskOp> which) {
        holds = which;
    }

    public int held() {
        return held.size();
    }

    public void release() {
        holds = _ -> false;
        held.forEach(this::pass);
        held.clear();
    }

    @Override
    public void submit(DiskOp op) {
        log.add(op.kind());
        if (holds.test(op)) {
            held.add(op);
        } else {
            pass(op);
        }
    }

    private void pass(DiskOp op) {
        int errno = errors.getOrDefault(op.kind(), 0);
        if (errno != 0 && where.test(op)) {
            results.add(() -> op.onResult(-errno));
        } else if (op.length() > longest && (op.kind() == DiskOp.Kind.READ || op.kind() == DiskOp.Kind.WRITE)) {
            real.submit(
                    new DiskOp() {
                        @Override
                        public void onResult(long result) {
                            op.onResult(result);
                        }
                    }.setToPrefixOf(op, longest));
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

    @Override
    public String engine() {
        return real.engine();
    }

    @Override
    public int depthPerFile() {
        return real.depthPerFile();
    }

    @Override
    public void registerWith(Epoll epoll) {
        real.registerWith(epoll);
    }

    @Override
    public void close() {
        real.close();
    }
}
