package io.blockwire.system.volumes;

import io.blockwire.fabric.disk.DiskOp;
import io.blockwire.fabric.disk.DiskQueue;
import io.blockwire.target.testing.TargetFixture;
import io.blockwire.target.testing.WrappingDiskQueue;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/**
 * A poller's disk queue that asks a test what to do with each operation. The poller's thread owns it, and calls the
 * hook.
 */
final class HookedDisks extends WrappingDiskQueue {
    static final int PASS = 0;

    /** The operation waits, and the hook is asked again. */
    static final int STALL = -1;

    private final Hook hook;
    private final List<DiskOp> waiting = new ArrayList<>();

    interface Hook {
        /** Returns {@link #PASS}, {@link #STALL}, or the errno with which the operation fails. */
        int decide(DiskOp op, Path file);
    }

    HookedDisks(DiskQueue real, Hook hook) {
        super(real);
        this.hook = hook;
    }

    @Override
    public void submit(DiskOp op) {
        waiting.add(op);
    }

    @Override
    public int poll() {
        List<DiskOp> due = List.copyOf(waiting);
        waiting.clear();
        for (DiskOp op : due) {
            switch ((Integer) hook.decide(
                    op, TargetFixture.call(() -> Files.readSymbolicLink(Path.of("/proc/self/fd/" + op.fd()))))) {
                case PASS -> real.submit(op);
                case STALL -> waiting.add(op);
                case Integer errno -> op.onResult(-errno);
            }
        }
        return due.size() + real.poll();
    }

    @Override
    public int flush() {
        return real.flush() + waiting.size();
    }
}
