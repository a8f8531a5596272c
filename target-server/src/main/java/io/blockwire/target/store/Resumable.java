package io.blockwire.target.store;

import io.blockwire.fabric.loop.Fifo;
import org.jspecify.annotations.Nullable;

/**
 * An operation that can be suspended while it waits for a lock or a permit, and then continues on its own poller. Wait
 * lists link operations through the operations' own fields, so waiting allocates nothing.
 */
public abstract class Resumable extends Fifo.Member<Resumable> {
    /** The link in {@link DiskContext}'s list of operations to resume. */
    @Nullable
    Resumable nextResumed;

    /** Returns the disk context of the poller that owns this operation. */
    protected abstract DiskContext context();

    /** Continues the operation. It runs on the poller. */
    protected abstract void resume();

    /** Continues the operation at once. Only its poller may call it. */
    public final void resumeNow() {
        resume();
    }

    /** Schedules {@link #resume} for the next iteration of the poller's loop. Any thread may call it. */
    public final void resumeOnPoller() {
        context().schedule(this);
    }
}
