package io.blockwire.target.core;

import io.blockwire.wire.auth.TlsPsk;
import io.blockwire.wire.nvme.Nqn;
import io.blockwire.wire.text.Address;
import java.net.InetAddress;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * A connection as the NVMe or SCSI control plane sees it, whatever its transport. Call its methods on the conductor
 * (control-plane) thread. Pollers may also call the getters of values that never change, such as {@link #localAddress}
 * and {@link #pollerExecutor}.
 */
public interface ConnectionHandle {
    /**
     * What a host has connected to, as {@code blockwire status} shows it.
     *
     * @param host the host's NQN, IQN or SRP port id
     * @param target the name of the subsystem or target that the host asked for; for discovery, the well-known NQN, or
     *     empty in iSCSI
     * @param controller the NVMe controller id, the iSCSI TSIH, or the number of the SRP session
     * @param qid the NVMe queue id, the number of the SRP channel, or 1 for a normal iSCSI session; 0 if the connection
     *     carries no I/O
     * @param depth how many commands the host may have outstanding
     */
    record ConnectInfo(String host, String target, int controller, int qid, int depth) {
        public boolean isDiscovery() {
            return target.isEmpty() || target.equals(Nqn.DISCOVERY);
        }
    }

    /**
     * The callbacks through which the NVMe or SCSI layer follows its connection. All of them run on the conductor
     * (control-plane) thread.
     */
    interface Listener {
        /**
         * The connection has begun to close. The NVMe or SCSI layer must finish any commands that it still holds for
         * the connection.
         */
        void onClosing();

        /** The host has closed the connection. {@link #onClosing} follows. */
        default void onHostDisconnected() {}

        /** The connection's last command has finished. */
        default void onClosed() {}

        /**
         * Runs ten times a second, or once a second on a connection that is attached to an export, until the connection
         * begins to close.
         */
        default void onTick(long nowNs) {}
    }

    /** Returns the target's address that the host connected to. */
    Address localAddress();

    Address remoteAddress();

    InetAddress peerAddress();

    /**
     * Returns the PSK with which the host has completed its TLS handshake, or null if the connection is in plain text.
     */
    @Nullable
    TlsPsk tls();

    /** Returns the time at which the last command arrived, or up to 10 ms earlier. */
    long lastCommandNs();

    /** Returns the listener that accepted the connection. */
    Port port();

    /** Returns an executor that runs tasks on the connection's poller. */
    Executor pollerExecutor();

    /** Returns the index of the connection's poller. */
    int pollerIndex();

    void setListener(Listener listener);

    /**
     * Aborts the matching commands, on the poller. {@code then} runs afterwards on the conductor (control-plane)
     * thread, and is told whether any command has ended as a result.
     */
    void abort(Predicate<Command> which, Consumer<Boolean> then);

    /** Whether the target has only about an eighth of its capacity left for connections like this one. */
    boolean isLowOnCapacity();

    /**
     * Returns how many more I/O queues of full depth the target can hold, beyond those that hosts have been granted and
     * have not connected yet.
     */
    long spareQueues();

    /** Whether admitting this connection would use capacity that is reserved for other hosts' I/O queues. */
    boolean wouldUseReservedCapacity();

    /** Returns advice for the operator about the resource that limits new connections. */
    String capacityAdvice();

    /**
     * Reserves capacity for {@code count} I/O queues that the host has yet to connect, in place of any earlier count.
     * Call it on an admin queue whose host has been admitted to an export. The reservation ends when that queue closes.
     */
    void reserveQueues(int count);

    /**
     * Records that the host has shut down or logged out, so that the connection's end is not counted as a lost path.
     */
    void onOrderlyClose();

    /** Returns the controller or session number and the host's address, as text for the operator. */
    String describe();

    /** Records that the host has been admitted, by an NVMe Connect, or by an iSCSI or SRP login. */
    void onConnected(ConnectInfo info);

    /**
     * Closes the connection. {@code fault} is the reason, which is logged as a warning, or null for an ordinary end.
     */
    void close(@Nullable String fault);

    /** Closes the connection without a warning. {@code cause} appears only in the trace. */
    void end(String cause);

    /** Adds a change of the controller's state to the trace. */
    void traceController(String text);
}
