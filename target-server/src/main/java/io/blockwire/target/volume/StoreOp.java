package io.blockwire.target.volume;

import io.blockwire.fabric.ceph.RbdQueue;
import io.blockwire.fabric.disk.DiskOp;
import io.blockwire.fabric.pool.Segment;
import org.jspecify.annotations.Nullable;

/** One access to a store, of the several that an operation may take. */
public final class StoreOp extends DiskOp {
    /** What is asked for. */
    enum Action {
        READ,
        WRITE,
        /** Only for a store that offers it. After a miscompare, {@code progress} is the bytes that were equal. */
        COMPARE_AND_WRITE,
        SYNC,
        DISCARD,
        ZERO,
        /** Zeroes, and may give the space back. */
        ZERO_SPARSE,
        /** Finds how far the range is all hole, or all data. A store that cannot tell leaves it as all data. */
        MAP
    }

    Action action = Action.SYNC;
    long position;
    long bytes;

    /** A transfer moves the first {@code bytes} of it. */
    @Nullable
    Segment data;

    /** The address of what a compare-and-write is to find. */
    long expected;

    /** The store's own: the bytes done so far, and the calls that were interrupted. */
    long progress;

    int retries;
    /** What a map has found the first {@code bytes} to be. */
    boolean hole;

    private final VolumeIo owner;

    StoreOp(VolumeIo owner) {
        this.owner = owner;
    }

    void start(Action newAction, long at, long count, @Nullable Segment chain) {
        action = newAction;
        position = at;
        bytes = count;
        data = chain;
        progress = 0;
        retries = 0;
        hole = false;
        owner.channel().volume.store().start(this);
    }

    /** Gives this to the disk queue, as it has been {@link #set}. */
    void submit() {
        diskContext().disks().submit(this);
    }

    DiskContext diskContext() {
        return owner.channel().diskContext;
    }

    RbdQueue rbd() {
        return diskContext().rbd();
    }

    @Override
    public void onResult(long bytesOrError) {
        owner.channel().volume.store().resume(this, bytesOrError);
    }

    void finish(int errno) {
        owner.onStepDone(errno);
    }
}
