package io.blockwire.target.core;

import io.blockwire.wire.nvme.Nqn;
import io.blockwire.wire.text.Address;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** What a core's control plane sees of a connection. */
public interface ConnectionHandle {
    /**
     * Who is at its other end, as a status shows it.
     *
     * @param target the NQN or IQN that the host asked for
     * @param controller NVMe's controller id, or iSCSI's session handle
     * @param qid 0 if it carries no I/O
     */
    record Identity(String host, String target, int controller, int qid, int depth) {
        public boolean isDiscovery() {
            return target.isEmpty() || target.equals(Nqn.DISCOVERY);
        }
    }

    /** A core's side of it. All calls come on the control plane. */
    interface Listener {
        /** It has begun to close. Commands that the core holds for it are to be handed back. */
        void onClosing();

        /** Its last command has finished. */
        default void onClosed() {}

        /** Ten times a second, until it closes. */
        default void onTick(long nowNs) {}
    }

    /** The address that the host reached us at. */
    Address localAddress();

    Address remoteAddress();

    /** The listener that it came through. */
    Port port();

    /** Runs work on the poller that owns it. */
    Executor pollerExecutor();

    /** That poller's number. */
    int poller();

    void setListener(Listener listener);

    /** Aborts the commands that match, on the poller. {@code then} learns, on the control plane, if one has ended. */
    void abort(Predicate<Command> which, Consumer<Boolean> then);

    /** Whether the target is down to its last eighth of room for such connections. */
    boolean isLowOnCapacity();

    /** How many more I/O queues of full depth fit, beside those that room is held for. */
    long spareQueues();

    /** Whether admitting it would take room that is held for another host's queues. */
    boolean wouldUseReservedCapacity();

    /** What the operator can do about the scarcest thing that a connection needs. */
    String remedy();

    /** Of an admin queue that was admitted: holds room for so many I/O queues of its host, until it closes. */
    void reserveQueues(int count);

    /** The host has said that it is leaving, so the end of the connection is no loss of a path. */
    void onOrderlyClose();

    /** Its controller or session and its peer, for people. */
    String describe();

    /** The host has been admitted. */
    void onConnected(Identity identity);

    /** Ends the connection. {@code fault} is the reason to log, or null if this is an ordinary end. */
    void close(@Nullable String fault);

    /** Ends it in order. Only the trace tells why. */
    void end(String cause);

    /** Records a change of its controller's state. */
    void traceController(String text);
}
