package io.blockwire.target.transport.iscsi;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.target.config.Limits;
import io.blockwire.target.core.ConnectionHandle;
import io.blockwire.target.scsi.InitiatorPort;
import io.blockwire.target.scsi.ScsiControlPlane;
import io.blockwire.target.scsi.TaskSet;
import io.blockwire.wire.BigEndian;
import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.auth.AuthException;
import io.blockwire.wire.auth.ChapTarget;
import io.blockwire.wire.auth.Credentials;
import io.blockwire.wire.iscsi.Bhs;
import io.blockwire.wire.iscsi.Iqn;
import io.blockwire.wire.iscsi.KeyValueText;
import io.blockwire.wire.iscsi.LoginStatus;
import io.blockwire.wire.text.InputException;
import java.io.ByteArrayOutputStream;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The login phase of one connection (RFC 7143, "Login Phase"). It checks the stages, identifies and authenticates the
 * host, and opens the session. Once the host has authenticated, the target agrees to every stage transition that the
 * host asks for. {@link LoginKeyNegotiation} answers the text keys. The conductor (control-plane) thread owns it.
 */
final class Login {
    // The login stages, as the CSG and NSG fields encode them.
    private static final int SECURITY = 0;
    private static final int OPERATIONAL = 1;
    private static final int FULL_FEATURE = 3;
    // NSG is the lowest two bits of the flags, and CSG the two bits above them.
    private static final int STAGE_MASK = 3;
    private static final int CSG_SHIFT = 2;

    /** The tasks that a discovery session needs: one for a Text Request, and one for the Logout Request after it. */
    private static final int DISCOVERY_TASKS = 2;

    private final ConnectionHandle connection;
    private final Datamover datamover;
    private final TaskSet taskSet;
    private final IscsiControlPlane iscsi;
    private final ScsiControlPlane scsi;
    private final LoginKeyNegotiation negotiation;
    private final TextAssembler input = new TextAssembler();

    /** The CHAP exchange, or null if the host need not authenticate. */
    private @Nullable ChapTarget chap;

    private @Nullable SessionParameters parameters;
    private String initiator = "";
    private String target = "";

    /** The current stage, or -1 before the first Login Request. */
    private int stage = -1;

    private long isid;
    private int tsih;
    private boolean ended;

    /** Ends a login with a failure status. */
    static final class Refusal extends Exception {
        private static final long serialVersionUID = 1;

        final LoginStatus status;

        /** {@code cause} is the reason to log, or null if it has already been logged or needs no log line. */
        Refusal(LoginStatus status, @Nullable String cause) {
            super(cause, null, false, false);
            this.status = status;
        }
    }

    /** A part of the login that may refuse the host. */
    private interface Action {
        void run() throws Refusal;
    }

    Login(ConnectionHandle connection, TaskSet taskSet, Datamover datamover, IscsiControlPlane iscsi) {
        this.connection = connection;
        this.taskSet = taskSet;
        this.datamover = datamover;
        this.iscsi = iscsi;
        scsi = iscsi.scsi();
        negotiation = new LoginKeyNegotiation(connection.localAddress().needsRdma());
    }

    /** Returns the negotiated parameters, or null until the login has succeeded. */
    @Nullable
    SessionParameters parameters() {
        return parameters;
    }

    /** Returns the host's normalised InitiatorName. */
    String initiator() {
        return initiator;
    }

    /** Returns the normalised TargetName, which is empty for a discovery session. */
    String target() {
        return target;
    }

    /**
     * Handles a Login Request, and {@link ControlPdu#finish finishes} it, now or later. If the host is refused,
     * {@code onRefusal} runs first.
     */
    void handle(ControlPdu pdu, Runnable onRefusal) {
        runOrRefuse(pdu, onRefusal, () -> {
            if (negotiate(pdu)) {
                enterFullFeaturePhase(pdu, onRefusal);
            } else {
                pdu.finish();
            }
        });
    }

    /**
     * Runs a step of the login. If the step refuses the host, this logs the cause and finishes the request with the
     * failure status.
     */
    private void runOrRefuse(ControlPdu pdu, Runnable onRefusal, Action action) {
        Refusal refusal;
        try {
            action.run();
            return;
        } catch (Refusal e) {
            refusal = e;
        } catch (InputException e) {
            refusal = new Refusal(LoginStatus.INITIATOR_ERROR, e.getMessage());
        }
        if (refusal.getMessage() != null) {
            scsi.recordRefusal(
                    connection,
                    initiator.isEmpty() ? "a host" : initiator,
                    target.isEmpty() ? "login" : target,
                    refusal.getMessage());
        }
        pdu.refuseLogin(refusal.status);
        onRefusal.run();
        pdu.finish();
    }

    /** Builds the reply to one Login Request. Returns whether the login moves on to the full feature phase. */
    private boolean negotiate(ControlPdu pdu) throws Refusal {
        int flags = pdu.task.flags();
        boolean transit = (flags & Bhs.FINAL) != 0;
        checkHeader(pdu.task, transit);
        pdu.setLoginFlags(stage << CSG_SHIFT);
        Map<String, String> offers = input.take(pdu).orElse(null);
        if (offers == null) {
            return false;
        }
        ByteArrayOutputStream text = new ByteArrayOutputStream();
        if (initiator.isEmpty()) {
            identify(offers);
            if (!target.isEmpty()) {
                text.writeBytes(KeyValueText.encode(
                        "TargetPortalGroupTag", connection.port().id()));
            }
        }
        Map<String, String> answers = new LinkedHashMap<>(authenticate(offers));
        boolean authenticated = chap == null || chap.hasSucceeded();
        boolean last = transit && authenticated && (flags & STAGE_MASK) == FULL_FEATURE;
        answers.putAll(negotiation.answer(offers, last));
        if (!authenticated && (stage != SECURITY || (transit && !negotiation.hasAuthMethod()))) {
            throw new Refusal(LoginStatus.AUTHENTICATION_FAILURE, "the host did not authenticate");
        }
        answers.forEach((key, value) -> text.writeBytes(KeyValueText.encode(key, value)));
        if (text.size() > IscsiSession.TEXT_BYTES) {
            throw new InputException("the host offered more keys than one Login Response can answer");
        }
        pdu.setText(text.toByteArray());
        if (transit && authenticated) {
            pdu.setLoginFlags(pdu.flags() | (flags & (Bhs.FINAL | STAGE_MASK)));
            stage = flags & STAGE_MASK;
        }
        return last;
    }

    /** Removes the CHAP keys from the offers, and returns their answers. */
    private Map<String, String> authenticate(Map<String, String> offers) throws Refusal {
        Map<String, String> keys = new HashMap<>(offers);
        keys.keySet().removeIf(key -> !key.startsWith(ChapTarget.PREFIX));
        if (chap == null || keys.isEmpty()) {
            return Map.of();
        }
        offers.keySet().removeAll(keys.keySet());
        try {
            return chap.answer(keys);
        } catch (AuthException e) {
            throw new Refusal(LoginStatus.AUTHENTICATION_FAILURE, "authentication failed: " + e.getMessage());
        }
    }

    /** Checks the version, the TSIH, the ISID and the stages of a Login Request. */
    private void checkHeader(IscsiTask request, boolean transit) throws Refusal {
        int current = request.flags() >>> CSG_SHIFT & STAGE_MASK;
        int next = request.flags() & STAGE_MASK;
        long isidAndTsih = BigEndian.get64(Memory.ALL, request.header() + Bhs.LUN);
        if (stage < 0) {
            stage = current;
            isid = isidAndTsih >>> Short.SIZE;
        }
        if (LittleEndian.get8(Memory.ALL, request.header() + Bhs.VERSION_MIN) != 0) {
            throw new Refusal(LoginStatus.UNSUPPORTED_VERSION, "the host requires an unknown iSCSI version");
        } else if ((short) isidAndTsih != 0) {
            // At error recovery level 0 a session ends with its connection, so no TSIH can be continued. The host
            // then starts a new session.
            throw new Refusal(LoginStatus.SESSION_DOES_NOT_EXIST, null);
        } else if (isidAndTsih >>> Short.SIZE != isid) {
            throw new InputException("the host changed its ISID during the login");
        } else if (current != stage
                || current > OPERATIONAL
                || (transit
                        && (next <= current || next == FULL_FEATURE - 1 || (request.flags() & Bhs.CONTINUE) != 0))) {
            throw new InputException("the host's login stages are out of order");
        }
    }

    /**
     * Reads the session type and both names from the first request, checks the host's access, and decides on CHAP. In a
     * discovery session, a host that has a secret authenticates only if it offers CHAP.
     */
    private void identify(Map<String, String> offers) throws Refusal {
        String type = offers.getOrDefault("SessionType", "Normal");
        boolean discovery = type.equals("Discovery");
        String name = offers.get("InitiatorName");
        String targetName = discovery ? "" : offers.getOrDefault("TargetName", "");
        if (!discovery && !type.equals("Normal")) {
            throw new Refusal(LoginStatus.SESSION_TYPE_NOT_SUPPORTED, "the host's SessionType is unknown");
        } else if (name == null || (!discovery && targetName.isEmpty())) {
            throw new Refusal(LoginStatus.MISSING_PARAMETER, "the host's login lacks InitiatorName or TargetName");
        } else if (!Iqn.isValid(name)) {
            throw new InputException("the host's InitiatorName is not an IQN");
        }
        initiator = Iqn.normalize(name);
        if (!discovery && !Iqn.isValid(targetName)) {
            throw new Refusal(LoginStatus.NOT_FOUND, "the TargetName that the host asked for is not an IQN");
        }
        target = Iqn.normalize(targetName);
        checkAdmission();
        Credentials credentials = scsi.credentialsOf(connection, initiator, target);
        if (credentials != null
                && (!discovery
                        || List.of(offers.getOrDefault("AuthMethod", "").split(",", -1))
                                .contains("CHAP"))) {
            chap = new ChapTarget(credentials);
            negotiation.requireChap();
        }
    }

    private void checkAdmission() throws Refusal {
        LoginStatus status = target.isEmpty()
                ? LoginStatus.SUCCESS
                : switch (scsi.admit(connection, initiator, target)) {
                    case ACCEPT -> LoginStatus.SUCCESS;
                    case NO_SUCH_TARGET -> LoginStatus.NOT_FOUND;
                    case NOT_ALLOWED -> LoginStatus.AUTHORIZATION_FAILURE;
                    case TRY_LATER -> LoginStatus.SERVICE_UNAVAILABLE;
                };
        if (status != LoginStatus.SUCCESS) {
            throw new Refusal(status, null);
        }
    }

    /**
     * Opens the session, and finishes the final Login Request. The initiator port may already have a session with this
     * target port. That old session is then closed, and the new one begins only once the old one's poller has stopped
     * it (session reinstatement).
     */
    private void enterFullFeaturePhase(ControlPdu pdu, Runnable onRefusal) throws Refusal {
        if (ended) {
            throw new Refusal(LoginStatus.SERVICE_UNAVAILABLE, null);
        }
        checkAdmission(); // again, since the configuration may have been reloaded during the login
        boolean discovery = target.isEmpty();
        if (!discovery && chap == null && scsi.credentialsOf(connection, initiator, target) != null) {
            throw new Refusal(LoginStatus.SERVICE_UNAVAILABLE, "a secret was configured for the host during its login");
        }
        negotiation.checkRdmaExtensions(discovery);
        InitiatorPort initiatorPort = IscsiTransport.initiatorPort(initiator, isid);
        List<ConnectionHandle> earlier = scsi.connectionsOf(connection, initiatorPort, target);
        if (!earlier.isEmpty()) {
            ScsiControlPlane.replace(
                    earlier, () -> runOrRefuse(pdu, onRefusal, () -> enterFullFeaturePhase(pdu, onRefusal)));
            return;
        }
        Optional<String> refusalCause =
                discovery ? Optional.empty() : scsi.hostRegistry().refusalCause(initiator, connection, 0);
        if (refusalCause.isPresent()) {
            throw new Refusal(LoginStatus.OUT_OF_RESOURCES, refusalCause.get());
        }
        int window = discovery ? 1 : scsi.queueDepth();
        if (!datamover.reserve(discovery ? DISCOVERY_TASKS : window + Limits.IMMEDIATE_PDUS, !discovery)) {
            throw new Refusal(LoginStatus.OUT_OF_RESOURCES, null);
        }
        tsih = iscsi.allocateTsih();
        parameters = negotiation.parameters(
                discovery ? null : scsi.open(connection, taskSet, initiatorPort, target), window);
        connection.onConnected(new ConnectionHandle.ConnectInfo(initiator, target, tsih, discovery ? 0 : 1, window));
        pdu.acceptLogin(tsih, parameters);
        pdu.finish();
    }

    /** Ends the session that this login has opened, if any. Later calls do nothing. */
    void end(boolean loggedOut) {
        if (!ended && parameters != null) {
            iscsi.freeTsih(tsih);
            Optional.ofNullable(parameters.nexusConnection()).ifPresent(nexus -> scsi.close(nexus, loggedOut));
        }
        ended = true;
    }
}
