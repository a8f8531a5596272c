package io.blockwire.target.core;

import static java.util.Objects.requireNonNull;

import io.blockwire.target.volume.Outcome;
import io.blockwire.target.volume.Volume;
import io.blockwire.target.volume.VolumeChannel;
import io.blockwire.target.volume.VolumeIo;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * The base of NVMe and SCSI commands: the volume that a command addresses, its operation on that volume, and its round
 * trip to the conductor (control-plane) thread. It belongs to its poller, except while the conductor executes it.
 */
@SuppressWarnings("this-escape") // the callbacks only keep the reference
public abstract class VolumeCommand extends Command {
    private final VolumeIo io = new VolumeIo(this::onOutcome);

    // Created once, so that the poller allocates nothing to pass a command to the conductor thread and back.
    private final Runnable onConductor = this::executeOnConductor;
    private final Runnable backOnPoller = this::resumeOnPoller;
    private final ControlQueue.Entry controlEntry = new ControlQueue.Entry(this::sendToConductor);

    private @Nullable VolumeChannel channel;
    private boolean cancelled;

    protected VolumeCommand(Owner owner) {
        super(owner);
    }

    /** Handles the result of an operation that was started on {@link #io}. */
    protected abstract void onOutcome(Outcome outcome);

    /**
     * Executes the command on the conductor (control-plane) thread, and calls {@link #returnToPoller}, now or later.
     */
    protected abstract void executeOnConductor();

    /** Continues on the poller after {@link #returnToPoller}. */
    protected abstract void resumeOnPoller();

    protected abstract Executor conductor();

    protected abstract Executor poller();

    /** Clears the state of the previous command. */
    protected final void reset() {
        channel = null;
        cancelled = false;
    }

    /**
     * Directs the command at a volume, through the volume's {@link VolumeChannel} for the poller with index {@code
     * poller}.
     */
    public final void bind(Volume volume, int poller) {
        channel = volume.channel(poller);
        io.arrivedInEpoch(volume.epoch());
    }

    /**
     * Whether the command is {@link #bind bound} to a volume. It is not if it addresses no volume, or a missing or
     * offline one.
     */
    public final boolean hasChannel() {
        return channel != null;
    }

    public final VolumeChannel channel() {
        return requireNonNull(channel);
    }

    public final VolumeIo io() {
        return io;
    }

    /** Whether {@link #cancel} has been called. A command of several steps checks this between its steps. */
    public final boolean isCancelled() {
        return cancelled;
    }

    protected final void markCancelled() {
        cancelled = true;
    }

    /**
     * Returns the command's entry for a {@link ControlQueue}. That queue starts the command by calling {@link
     * #sendToConductor}.
     */
    public final ControlQueue.Entry controlEntry() {
        return controlEntry;
    }

    public final void sendToConductor() {
        conductor().execute(onConductor);
    }

    protected final void returnToPoller() {
        poller().execute(backOnPoller);
    }

    @Override
    public final long zeroCopyAddress() {
        return io.zeroCopyAddress();
    }

    @Override
    public final void endZeroCopy() {
        io.endZeroCopy();
    }
}
