package io.blockwire.target.ceph;

import io.blockwire.fabric.disk.DiskQueue;
import io.blockwire.target.ram.ZeroCopySender;
import io.blockwire.target.reservation.Reservations;
import io.blockwire.target.store.DiskContext;
import io.blockwire.target.store.Store;
import io.blockwire.target.store.StoreOp;
import io.blockwire.target.volume.Outcome;
import io.blockwire.target.volume.PollerContexts;
import io.blockwire.target.volume.SyncState;
import io.blockwire.target.volume.Volume;
import io.blockwire.target.volume.VolumeIo;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;

/** A volume guarded by a {@link WriteOwnership}, on a fake store whose writes complete only when the test says so. */
final class FakeSharedVolume implements Store {
    final Volume volume;

    /** The outcomes of the finished operations, in order. */
    final List<Outcome> outcomes = new ArrayList<>();

    private final WriteOwnership writeOwnership;
    private final DiskContext diskContext = new DiskContext(DiskQueue.onThreads(Runnable::run), Runnable::run);
    private final List<StoreOp> writes = new ArrayList<>();

    FakeSharedVolume(WriteOwnership writeOwnership, Reservations reservations) {
        this.writeOwnership = writeOwnership;
        volume = new Volume(
                this,
                writeOwnership,
                UUID.randomUUID(),
                512,
                reservations,
                SyncState.withoutCache(),
                new PollerContexts(List.of(diskContext)));
        volume.setSizeAndAccess(1 << 20, !writeOwnership.isWritable());
    }

    private VolumeIo io() {
        return new VolumeIo(outcomes::add).on(volume.channel(0), "host");
    }

    VolumeIo write(int epoch) {
        VolumeIo io = io().arrivedInEpoch(epoch);
        io.write(0, 512, null, false);
        return io;
    }

    VolumeIo write() {
        return write(volume.epoch());
    }

    void read() {
        io().read(4096, 512, null, false, ZeroCopySender.NONE);
    }

    /**
     * Does the pending work of the conductor (control-plane) and poller (I/O) threads. Returns the number of writes in
     * flight at the store.
     */
    int runUntilIdle() {
        writeOwnership.tick();
        while (diskContext.poll() > 0) {
            Thread.onSpinWait();
        }
        return writes.size();
    }

    void completeWrite() {
        writes.removeFirst().finish(0);
        runUntilIdle();
    }

    @Override
    public void start(StoreOp op) {
        if (op.action() == StoreOp.Action.WRITE) {
            writes.add(op);
        } else {
            op.finish(0);
        }
    }

    @Override
    public boolean discardZeroes() {
        return false;
    }

    @Override
    public boolean extendTo(long size) {
        return false;
    }

    @Override
    public void close() {
        diskContext.close();
    }
}
