package io.blockwire.target.transport.srp;

import static java.util.Objects.requireNonNull;

import io.blockwire.target.config.Export;
import io.blockwire.target.config.Limits;
import io.blockwire.target.core.ConnectionHandle;
import io.blockwire.target.scsi.InitiatorPort;
import io.blockwire.target.scsi.NexusConnection;
import io.blockwire.target.scsi.ScsiControlPlane;
import io.blockwire.target.scsi.TaskManagement;
import io.blockwire.target.transport.rdma.RdmaConnection;
import io.blockwire.wire.srp.SrpLogin;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The conductor (control-plane) thread's side of one SRP channel. It admits the host, joins the channel to its I_T
 * nexus, and pings a silent host. The conductor owns it.
 */
final class SrpChannelControl implements ConnectionHandle.Listener {
    /**
     * The longest IU that the login allows the target to send. It is more than any response needs, because Linux keeps
     * the receive buffers of its first login when it reconnects, perhaps to a later release.
     */
    private static final int MAX_RESPONSE_LENGTH = 256;

    private final SrpConnection channel;
    private final ConnectionHandle connection;
    private final ScsiControlPlane scsi;
    private final SrpLogin login;
    private final InitiatorPort initiatorPort;

    /** Set before the host is accepted, and so before the poller reads it. */
    private @Nullable NexusConnection nexusConnection;

    private boolean closing;
    private boolean loggedOut;

    private boolean pinged;
    private long pingedAtNs;

    SrpChannelControl(SrpConnection channel, ConnectionHandle connection, ScsiControlPlane scsi, SrpLogin login) {
        this.channel = channel;
        this.connection = connection;
        this.scsi = scsi;
        this.login = login;
        initiatorPort = SrpTransport.initiatorPort(login, connection.peerAddress());
    }

    /** Returns the channel's place in its I_T nexus. The poller may call it too. */
    NexusConnection nexusConnection() {
        return requireNonNull(nexusConnection);
    }

    /**
     * Answers the login. A single-channel login first closes the channels that the nexus has, and runs again with
     * {@code replaced} once their pollers have stopped them.
     */
    void logIn(RdmaConnection.ConnectAnswer answer, boolean replaced) {
        if (closing) {
            return;
        }
        String target = Export.srpNameOf(login.target().guid());
        SrpLogin.Reason refusal = switch (scsi.admit(connection, login.initiator(), target)) {
            case ACCEPT -> null;
            case NO_SUCH_TARGET -> SrpLogin.Reason.UNABLE_TO_ASSOCIATE_CHANNEL;
            case NOT_ALLOWED -> SrpLogin.Reason.UNABLE_TO_ESTABLISH_CHANNEL;
            case TRY_LATER -> SrpLogin.Reason.INSUFFICIENT_RESOURCES;
        };
        List<ConnectionHandle> existing = scsi.connectionsOf(connection, initiatorPort, target);
        if (refusal != null) {
            answer.reject(login.rejection(refusal));
        } else if (!existing.isEmpty() && (login.flags() & SrpLogin.ACTION_MASK) == SrpLogin.SINGLE_CHANNEL) {
            ScsiControlPlane.replace(existing, () -> logIn(answer, true));
        } else if (existing.size() >= Limits.SRP_CHANNELS) {
            // This is not recorded as a refusal: Linux asks for a channel for each CPU, and uses those that it gets.
            existing.getFirst().traceController("keeps to the limit of " + Limits.SRP_CHANNELS + " channels");
            answer.reject(login.rejection(SrpLogin.Reason.CHANNEL_LIMIT_REACHED));
        } else {
            open(
                    answer,
                    target,
                    replaced ? SrpLogin.CHANNELS_TERMINATED : existing.isEmpty() ? 0 : SrpLogin.CHANNELS_KEPT);
        }
    }

    private void open(RdmaConnection.ConnectAnswer answer, String target, int multiChannelResult) {
        Optional<String> shortage = scsi.hostRegistry().refusalCause(login.initiator(), connection, 0);
        if (shortage.isPresent()) {
            scsi.recordRefusal(connection, login.initiator(), target, shortage.get());
            answer.reject(login.rejection(SrpLogin.Reason.INSUFFICIENT_RESOURCES));
            return;
        }
        nexusConnection = scsi.open(connection, channel.taskSet, initiatorPort, target);
        connection.onConnected(new ConnectionHandle.ConnectInfo(
                login.initiator(), target, nexusConnection.nexusNumber(), nexusConnection.number(), scsi.queueDepth()));
        answer.accept(login.acceptance(
                channel.initialCredits(),
                SrpProtocol.MAX_IU_LENGTH,
                MAX_RESPONSE_LENGTH,
                multiChannelResult | (channel.immediateOffset == 0 ? 0 : SrpLogin.IMMEDIATE_DATA)));
    }

    /** Runs the second step of a task management function, unless the host has lost the channel meanwhile. */
    void finish(TaskManagement function, int lun, long tag, Runnable then) {
        if (closing) {
            then.run();
        } else {
            function.finish(nexusConnection(), lun, tag, then);
        }
    }

    /** Closes the channel after an SRP_I_LOGOUT, which has no response. */
    void onLogout() {
        loggedOut = true;
        connection.onOrderlyClose();
        connection.end("the host has logged out");
    }

    /**
     * Linux sends no SRP_I_LOGOUT, so a disconnect is not counted as a lost path. It is no logout either, because Linux
     * also disconnects before it reconnects.
     */
    @Override
    public void onHostDisconnected() {

        connection.onOrderlyClose();
    }

    @Override
    public void onClosing() {
        closing = true;
        if (nexusConnection != null) {
            scsi.close(nexusConnection, loggedOut);
        }
    }

    @Override
    public void onClosed() {
        if (nexusConnection != null) {
            nexusConnection.onClosed();
        }
    }

    /**
     * Pings a silent host, and disconnects a host that does not answer. SRP has no keep-alive, so a host that has
     * vanished would otherwise keep its QPs and its SCSI RESERVE reservations.
     */
    @Override
    public void onTick(long nowNs) {
        if (nexusConnection == null || nowNs - connection.lastCommandNs() < Limits.PING_INTERVAL_NS) {
            pinged = false;
        } else if (!channel.canSend()) {
            // The other channels' pings stand in for this one's, until one of those channels is lost.
            if (nexusConnection().hasLostAnother()) {
                connection.close("the host has never used this channel, and another channel of its session has closed");
            }
        } else if (!pinged || connection.lastCommandNs() - pingedAtNs >= 0) {
            pinged = true;
            pingedAtNs = nowNs;
            connection.pollerExecutor().execute(channel::sendCreditRequest);
        } else if (nowNs - pingedAtNs >= Limits.PING_INTERVAL_NS) {
            connection.close("the host did not answer an SRP_CRED_REQ ping");
        }
    }
}
