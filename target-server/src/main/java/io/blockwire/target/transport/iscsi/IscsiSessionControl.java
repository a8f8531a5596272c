package io.blockwire.target.transport.iscsi;

import static java.util.Objects.requireNonNull;

import io.blockwire.target.config.Limits;
import io.blockwire.target.core.ConnectionHandle;
import io.blockwire.wire.iscsi.Bhs;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The conductor (control-plane) thread's side of one iSCSI session. It handles Login, Text, Logout and Task Management
 * requests, pings a silent host, and closes the connection when the session has ended. The conductor owns it.
 */
final class IscsiSessionControl implements ConnectionHandle.Listener {
    /**
     * How long the target waits, after the session's last reply, for the host to close the connection. A host that
     * closes first logs no error.
     */
    private static final long LINGER_NS = TimeUnit.SECONDS.toNanos(1);

    private final IscsiSession session;
    private final ConnectionHandle connection;
    private final IscsiControlPlane service;
    private final Login login;
    private @Nullable TextRequests textRequests;
    private boolean ended;

    /**
     * The session's count of received PDUs at the last timer tick. Setting it to -1 makes the next tick reset {@link
     * #quietSinceNs}.
     */
    private long lastPduCount = -1;

    private long quietSinceNs;
    private boolean pinged;

    IscsiSessionControl(IscsiSession session, Datamover datamover, IscsiControlPlane service) {
        this.session = session;
        this.service = service;
        connection = session.connection;
        login = new Login(connection, session.taskSet, datamover, service);
    }

    /** Handles a request from the poller, and {@link ControlPdu#finish finishes} it, now or later. */
    void handle(ControlPdu pdu) {
        SessionParameters parameters = login.parameters();
        if (ended || (parameters != null && pdu.opcode() == Bhs.RESPONSE + Bhs.LOGIN)) {
            connection.close(ended ? null : "the host sent a Login Request after it had logged in");
            pdu.begin(ControlPdu.NO_REPLY);
            pdu.finish();
        } else if (parameters == null) {
            login.handle(pdu, () -> end(pdu));
        } else if (pdu.opcode() == Bhs.RESPONSE + Bhs.TASK_MANAGEMENT) {
            TaskManagementPdu.finish(pdu, requireNonNull(parameters.nexusConnection()), () -> end(pdu));
        } else {
            if (pdu.opcode() == Bhs.RESPONSE + Bhs.TEXT) {
                textRequests = textRequests != null
                        ? textRequests
                        : new TextRequests(connection, service.scsi(), login, parameters, session.textBuffer.limit());
                textRequests.answer(pdu);
            } else if (pdu.opcode() == Bhs.RESPONSE + Bhs.LOGOUT && pdu.responseCode() == 0) {
                connection.onOrderlyClose();
                login.end(true);
                end(pdu);
            }
            pdu.finish();
        }
    }

    /** Ends the session, and makes this request's reply the session's last PDU. */
    private void end(ControlPdu pdu) {
        pdu.endSession();
        lastPduCount = -1;
        onClosing();
    }

    @Override
    public void onClosing() {
        ended = true;
        login.end(false);
    }

    @Override
    public void onClosed() {
        session.textBuffer.release();
    }

    /**
     * Pings a silent host, and disconnects a host that does not answer. iSCSI has no keep-alive timeout, so a host that
     * has vanished would otherwise keep its QP and its SCSI RESERVE reservations.
     */
    @Override
    public void onTick(long nowNs) {
        SessionParameters parameters = login.parameters();
        long quietNs = nowNs - quietSinceNs;
        if (session.pdusReceived() != lastPduCount) {
            lastPduCount = session.pdusReceived();
            quietSinceNs = nowNs;
            pinged = false;
        } else if (ended && quietNs >= LINGER_NS) {
            connection.close(null);
        } else if (parameters != null
                && quietNs >= 2 * Limits.PING_INTERVAL_NS
                && (pinged || parameters.nexusConnection() == null)) {
            connection.close(pinged ? "the host did not answer a NOP-In ping" : null);
        } else if (parameters != null
                && parameters.nexusConnection() != null
                && quietNs >= Limits.PING_INTERVAL_NS
                && !pinged) {
            pinged = true;
            quietSinceNs = nowNs - Limits.PING_INTERVAL_NS; // the host gets a full interval, even after a late tick
            connection.pollerExecutor().execute(session::ping);
        }
    }
}
