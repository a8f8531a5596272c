package io.blockwire.target.transport.iscsi;

import static java.util.Objects.requireNonNull;

import io.blockwire.target.config.Limits;
import io.blockwire.target.core.ConnectionHandle;
import io.blockwire.wire.iscsi.Bhs;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** One session on the control plane: its login, its text requests, its timers and its end. */
final class IscsiSessionControl implements ConnectionHandle.Listener {
    /** After our last reply the host gets this long to close first, which keeps its log quiet. */
    private static final long LINGER_NS = TimeUnit.SECONDS.toNanos(1);

    private final IscsiSession session;
    private final ConnectionHandle connection;
    private final IscsiService service;
    private final Login login;
    private @Nullable TextRequests texts;
    private boolean ended;
    private long heard = -1;
    private long quietSinceNs;
    private boolean pinged;

    IscsiSessionControl(IscsiSession session, Datamover datamover, IscsiService service) {
        this.session = session;
        this.service = service;
        connection = session.connection;
        login = new Login(connection, datamover, service);
    }

    void handle(ControlPdu pdu) {
        SessionParameters parameters = login.parameters;
        if (ended || (parameters != null && pdu.opcode() == Bhs.RESPONSE + Bhs.LOGIN)) {
            connection.close(ended ? null : "it logged in twice");
            pdu.begin(ControlPdu.SILENT);
            pdu.finish();
        } else if (parameters == null) {
            login.step(pdu, () -> end(pdu));
        } else if (pdu.opcode() == Bhs.RESPONSE + Bhs.TASK_MANAGEMENT) {
            TaskManagementPdu.finish(pdu, requireNonNull(parameters.nexus()), () -> end(pdu));
        } else {
            if (pdu.opcode() == Bhs.RESPONSE + Bhs.TEXT) {
                texts = texts != null
                        ? texts
                        : new TextRequests(connection, service.scsi(), login, parameters, session.textBuffer.limit());
                texts.answer(pdu);
            } else if (pdu.opcode() == Bhs.RESPONSE + Bhs.LOGOUT && pdu.responseCode() == 0) {
                connection.onOrderlyClose();
                login.end(true);
                end(pdu);
            }
            pdu.finish();
        }
    }

    private void end(ControlPdu pdu) {
        pdu.endSession();
        heard = -1;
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

    /** iSCSI has no keep-alive of its own, and a host that has vanished would keep its QP and its RESERVEs. */
    @Override
    public void onTick(long nowNs) {
        SessionParameters parameters = login.parameters;
        long quietNs = nowNs - quietSinceNs;
        if (session.pdusReceived() != heard) {
            heard = session.pdusReceived();
            quietSinceNs = nowNs;
            pinged = false;
        } else if (ended && quietNs >= LINGER_NS) {
            connection.close(null);
        } else if (parameters != null
                && quietNs >= 2 * Limits.PING_INTERVAL_NS
                && (pinged || parameters.nexus() == null)) {
            connection.close(pinged ? "it did not answer a ping" : null);
        } else if (parameters != null && parameters.nexus() != null && quietNs >= Limits.PING_INTERVAL_NS && !pinged) {
            pinged = true;
            quietSinceNs = nowNs - Limits.PING_INTERVAL_NS; // however late this tick is, the host has its time
            connection.pollerExecutor().execute(session::ping);
        }
    }
}
