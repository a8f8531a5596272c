package io.blockwire.system.lab;

import io.blockwire.fabric.disk.DiskOp;
import io.blockwire.fabric.disk.DiskQueue;
import io.blockwire.target.Environment;
import io.blockwire.target.Target;
import io.blockwire.target.config.TargetConfig;
import io.blockwire.target.config.VolumeSpec;
import io.blockwire.target.testing.WrappingDiskQueue;
import io.blockwire.wire.text.Address;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.Set;
import java.util.stream.Stream;

/**
 * A target that reports every disk sync as done without syncing. It is the negative control of the power-cut scenario
 * in {@code tools/lab}: it must lose data there, to show that the scenario detects a loss.
 */
public final class FsyncSkippingTarget {
    /** A disk queue that completes each sync at the next poll, and passes all other operations to the real queue. */
    private static final class SynclessQueue extends WrappingDiskQueue {
        private final Queue<DiskOp> syncs = new ArrayDeque<>();

        SynclessQueue(DiskQueue real) {
            super(real);
        }

        @Override
        public void submit(DiskOp op) {
            if (op.kind() == DiskOp.Kind.SYNC) {
                syncs.add(op);
            } else {
                real.submit(op);
            }
        }

        @Override
        public int poll() {
            int count = syncs.size();
            for (int i = 0; i < count; i++) {
                syncs.remove().onResult(0);
            }
            return count + real.poll();
        }

        @Override
        public int flush() {
            return real.flush() + syncs.size();
        }
    }

    private FsyncSkippingTarget() {}

    /** Serves until the process is killed. The arguments are the address to listen on, and then the volumes. */
    public static void main(String[] args) {
        VolumeSpec[] volumes = Stream.of(args).skip(1).map(VolumeSpec::parse).toArray(VolumeSpec[]::new);
        Environment environment = Environment.embedded(null).withDisks(SynclessQueue::new);
        Target target = new Target(TargetConfig.embedded(Address.parse(args[0]), volumes), environment, Set.of());
        target.start();
        System.out.println("ready");
        target.failure().join();
    }
}
