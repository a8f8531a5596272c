package io.blockwire.target.volume;

import io.blockwire.fabric.disk.DiskQueue;
import io.blockwire.target.reservation.Reservations;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;

/** A volume under a tenure, on a store that ends a write when the test says so. */
public final class SharedVolume implements Store {
    public final Volume volume;

    /** How the operations have ended, in order. */
    public final List<Outcome> outcomes = new ArrayList<>();

    private final Tenure tenure;
    private final Dock dock = new Dock(DiskQueue.onThreads(Runnable::run), Runnable::run);
    private final List<Step> writes = new ArrayList<>();

    public SharedVolume(Tenure tenure, Reservations reservations) {
        this.tenure = tenure;
        volume = new Volume(this, UUID.randomUUID(), 512, reservations, Syncs.unfailing(), List.of(dock));
        volume.setShape(1 << 20, !tenure.isWritable());
    }

    private VolumeIo io() {
        return new VolumeIo(outcomes::add).on(volume.route(0).channel(), "host");
    }

    public VolumeIo write(int term) {
        VolumeIo io = io().arrivedIn(term);
        io.write(0, 512, null, false);
        return io;
    }

    public VolumeIo write() {
        return write(volume.term());
    }

    public void read() {
        io().read(4096, 512, null, false, false);
    }

    /** As the conductor and the poller would. Returns how many writes the store has. */
    public int tend() {
        tenure.tick();
        while (dock.poll() > 0) {
            Thread.onSpinWait();
        }
        return writes.size();
    }

    public void endWrite() {
        writes.removeFirst().finish(0);
        tend();
    }

    @Override
    public Tenure tenure() {
        return tenure;
    }

    @Override
    public void start(Step step) {
        if (step.action == Step.Action.WRITE) {
            writes.add(step);
        } else {
            step.finish(0);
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
        dock.close();
    }
}
