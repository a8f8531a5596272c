package io.blockwire.target.transport.request;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.loop.Fifo;
import io.blockwire.target.admission.AdmissionDemand;
import io.blockwire.target.admission.Waiter;
import io.blockwire.target.core.Command;
import io.blockwire.target.ram.RamRegion;
import org.jspecify.annotations.Nullable;

/**
 * A command on its way through a {@link Connection}. A transport's subclass adds what it needs to move the data and to
 * respond. A request belongs to one poller, and is reused.
 *
 * @param <R> the transport's subclass
 */
@SuppressWarnings("this-escape") // the waiter only keeps the reference
public abstract class Request<R extends Request<R>> extends Fifo.Member<R> implements Command.Owner, Waiter.Owner {
    /** Where a request is in its life cycle. */
    enum Stage {
        /** The request waits in one of the queues of admission control. */
        ADMISSION,

        /** The transport is fetching the request's data from the host. */
        FETCHING,

        /** The NVMe or SCSI layer is executing the request's command. */
        EXECUTING,

        /** The request only remains to be answered or released. A request that is not in use is in this stage too. */
        ENDING
    }

    final Waiter waiter = new Waiter(this);
    final CommandTimer timer = new CommandTimer();

    /** Set from {@link Connection#admit} until the request is released. */
    private @Nullable Connection<R> connection;

    private Stage stage = Stage.ENDING;
    private long sendTicket;

    public abstract Command command();

    /** Returns this request, as the transport's subclass. */
    protected abstract R self();

    /** Whether the request only remains to be answered or released, or is not in use. */
    public final boolean isEnding() {
        return stage == Stage.ENDING;
    }

    final Stage stage() {
        return stage;
    }

    final void enter(Stage next) {
        stage = next;
    }

    /** Binds the request to the connection that starts it. Null unbinds the request. */
    final void bind(@Nullable Connection<R> owner) {
        connection = owner;
    }

    final boolean isBoundTo(Connection<R> owner) {
        return owner.equals(connection);
    }

    /**
     * Returns the position at which this request's output ends, in the QP's send queue or the socket's byte stream. The
     * transport uses it to tell when that output has completed.
     */
    public final long sendTicket() {
        return sendTicket;
    }

    public final void setSendTicket(long ticket) {
        sendTicket = ticket;
    }

    @Override
    public final AdmissionDemand demand() {
        return command();
    }

    @Override
    public final void onAdmitted() {
        requireNonNull(connection).onAdmitted(self());
    }

    @Override
    public final void onWithdrawn() {
        requireNonNull(connection).answer(self());
    }

    @Override
    public final boolean canSendPinned(RamRegion region, long address, int length) {
        return requireNonNull(connection).canSendPinned(self(), region, address, length);
    }

    @Override
    public final void onExecuted() {
        requireNonNull(connection).onExecuted(self());
    }
}
