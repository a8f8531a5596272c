package io.blockwire.target.core;

/**
 * A transport's own message, such as a login or a task management request, as a {@link Command}. It touches no volume,
 * needs no data buffers, and reports any failure in its reply. One poller owns it.
 */
public abstract class TransportCommand extends Command {
    protected TransportCommand(Owner owner) {
        super(owner);
    }

    @Override
    public final boolean failed() {
        return false;
    }

    @Override
    public final boolean isControl() {
        return true;
    }

    /** Does nothing. Only a request that waits for admission or for its data is aborted, and this one never does. */
    @Override
    public final void abort() {}

    /** Does nothing, because the conductor (control-plane) thread always finishes such a command and hands it back. */
    @Override
    public final void cancel() {}
}
