package io.blockwire.target.volume;

import io.blockwire.fabric.disk.DiskQueue;
import io.blockwire.target.ceph.WriteOwnership;
import io.blockwire.target.reservation.Reservations;
import io.blockwire.target.store.DiskContext;
import io.blockwire.target.store.Store;
import io.blockwire.target.store.StoreOp;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;

/** A volume under a tenure, on a store that ends a write when the test says so. */
public final class SharedVolume implements Store {
    public final Volume volume;

    /** How the operations have ended, in order. */
    public final List<Outcome> outcomes = new ArrayList<>();

    private final WriteOwnership ownership;
    private final DiskContext diskContext = new DiskContext(DiskQueue.onThreads(Runnable::run), Runnable::run);
    private final List<StoreOp> writes = new ArrayList<>();

    public SharedVolume(WriteOwnership ownership, Reservations reservations) {
        this.ownership = ownership;
        volume = new Volume(
                this, ownership, UUID.randomUUID(), 512, reservations, SyncState.unfailing(), List.of(diskContext));
        volume.setSizeAndAccess(1 << 20, !ownership.isWritable());
    }

    private VolumeIo io() {
        return new VolumeIo(outcomes::add).on(volume.channel(0), "host");
    }

    public VolumeIo write(int epoch) {
        VolumeIo io = io().arrivedInEpoch(epoch);
        io.write(0, 512, null, false);
        return io;
    }

    public VolumeIo write() {
        return write(volume.epoch());
    }

    public void read() {
        io().read(4096, 512, null, false, false);
    }

    /** As the conductor and the poller would. Returns how many writes the store has. */
    public int reconcile() {
        ownership.tick();
        while (diskContext.poll() > 0) {
            Thread.onSpinWait();
        }
        return writes.size();
    }

    public void endWrite() {
        writes.removeFirst().finish(0);
        reconcile();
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
