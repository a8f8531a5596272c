package io.blockwire.target.transport.iscsi;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.target.config.Limits;
import io.blockwire.target.core.ConnectionHandle;
import io.blockwire.target.scsi.InitiatorPort;
import io.blockwire.target.scsi.ScsiService;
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
 * A connection's login, on the control plane. We agree to every step forward that a host asks for, once it has proved
 * itself.
 */
final class Login {
    private static final int SECURITY = 0;
    private static final int OPERATIONAL = 1;
    private static final int FULL_FEATURE = 3;
    private static final int STAGE = 3;
    private static final int CURRENT_SHIFT = 2;
    /** A text request, and the logout after it. */
    private static final int DISCOVERY_TASKS = 2;

    /** Set once it has succeeded. */
    @Nullable
    SessionParameters parameters;

    String initiator = "";
    /** Empty for a discovery session. */
    String target = "";

    private final ConnectionHandle connection;
    private final Datamover datamover;
    private final IscsiService iscsi;
    private final ScsiService service;
    private final Negotiation negotiation;
    private final TextInput input = new TextInput();
    /** Null if the host need not prove itself. */
    private @Nullable ChapTarget chap;

    private int stage = -1;
    private long isid;
    private int tsih;
    private boolean ended;

    /** Ends a login that cannot go on. */
    static final class Refusal extends Exception {
        private static final long serialVersionUID = 1;

        final LoginStatus status;

        /** {@code cause} is null if it has been logged. */
        Refusal(LoginStatus status, @Nullable String cause) {
            super(cause, null, false, false);
            this.status = status;
        }
    }

    private interface Step {
        void run() throws Refusal;
    }

    Login(ConnectionHandle connection, Datamover datamover, IscsiService iscsi) {
        this.connection = connection;
        this.datamover = datamover;
        this.iscsi = iscsi;
        service = iscsi.scsi();
        negotiation = new Negotiation(connection.localAddress().needsRdma());
    }

    /** Takes a request, and finishes its exchange, now or later. {@code onRefusal} runs before that. */
    void step(ControlPdu pdu, Runnable onRefusal) {
        attempt(pdu, onRefusal, () -> {
            if (negotiate(pdu)) {
                enter(pdu, onRefusal);
            } else {
                pdu.finish();
            }
        });
    }

    private void attempt(ControlPdu pdu, Runnable onRefusal, Step step) {
        Refusal refusal;
        try {
            step.run();
            return;
        } catch (Refusal e) {
            refusal = e;
        } catch (InputException e) {
            refusal = new Refusal(LoginStatus.INITIATOR_ERROR, e.getMessage());
        }
        if (refusal.getMessage() != null) {
            service.refused(
                    connection,
                    initiator.isEmpty() ? "a host" : initiator,
                    target.isEmpty() ? "login" : target,
                    refusal.getMessage());
        }
        pdu.refuseLogin(refusal.status);
        onRefusal.run();
        pdu.finish();
    }

    /** Returns whether the host asks for the full feature phase. */
    private boolean negotiate(ControlPdu pdu) throws Refusal {
        int flags = pdu.task.flags();
        boolean transit = (flags & Bhs.FINAL) != 0;
        checkHeader(pdu.task, transit);
        pdu.setLoginFlags(stage << CURRENT_SHIFT);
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
        boolean proved = chap == null || chap.hasSucceeded();
        boolean last = transit && proved && (flags & STAGE) == FULL_FEATURE;
        answers.putAll(negotiation.answer(offers, last));
        if (!proved && (stage != SECURITY || (transit && !negotiation.hasAuthMethod()))) {
            throw new Refusal(LoginStatus.AUTHENTICATION_FAILURE, "it did not authenticate");
        }
        answers.forEach((key, value) -> text.writeBytes(KeyValueText.encode(key, value)));
        if (text.size() > IscsiSession.TEXT_BYTES) {
            throw new InputException("it offered more keys than one reply can answer");
        }
        pdu.setText(text.toByteArray());
        if (transit && proved) {
            pdu.setLoginFlags(pdu.flags() | (flags & (Bhs.FINAL | STAGE)));
            stage = flags & STAGE;
        }
        return last;
    }

    /** Takes the CHAP keys out of the offers, and returns their answers. */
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

    private void checkHeader(IscsiTask request, boolean transit) throws Refusal {
        int current = request.flags() >>> CURRENT_SHIFT & STAGE;
        int next = request.flags() & STAGE;
        long identifiers = BigEndian.get64(Memory.ALL, request.header() + Bhs.LUN);
        if (stage < 0) {
            stage = current;
            isid = identifiers >>> Short.SIZE;
        }
        if (LittleEndian.get8(Memory.ALL, request.header() + Bhs.VERSION_MIN) != 0) {
            throw new Refusal(LoginStatus.UNSUPPORTED_VERSION, "it wants a version of iSCSI that there is not");
        } else if ((short) identifiers != 0) {
            // At this level of recovery a session ends with its connection. The host then starts a new one.
            throw new Refusal(LoginStatus.SESSION_DOES_NOT_EXIST, null);
        } else if (identifiers >>> Short.SIZE != isid) {
            throw new InputException("it changed its session's identifier");
        } else if (current != stage
                || current > OPERATIONAL
                || (transit
                        && (next <= current || next == FULL_FEATURE - 1 || (request.flags() & Bhs.CONTINUE) != 0))) {
            throw new InputException("its login's stages are out of order");
        }
    }

    private void identify(Map<String, String> offers) throws Refusal {
        String type = offers.getOrDefault("SessionType", "Normal");
        boolean discovery = type.equals("Discovery");
        String name = offers.get("InitiatorName");
        String wanted = discovery ? "" : offers.getOrDefault("TargetName", "");
        if (!discovery && !type.equals("Normal")) {
            throw new Refusal(LoginStatus.SESSION_TYPE_NOT_SUPPORTED, "its session is of an unknown type");
        } else if (name == null || (!discovery && wanted.isEmpty())) {
            throw new Refusal(LoginStatus.MISSING_PARAMETER, "it did not name itself and a target");
        } else if (!Iqn.isValid(name)) {
            throw new InputException("its name is not an IQN");
        }
        initiator = Iqn.normalize(name);
        if (!discovery && !Iqn.isValid(wanted)) {
            throw new Refusal(LoginStatus.NOT_FOUND, "the target's name is not an IQN");
        }
        target = Iqn.normalize(wanted);
        checkAdmission();
        Credentials credentials = service.hostRegistry().credentialsOf(initiator);
        if (credentials != null
                && (!discovery
                        || List.of(offers.getOrDefault("AuthMethod", "").split(",", -1))
                                .contains("CHAP"))) {
            chap = new ChapTarget(credentials);
            negotiation.demandChap();
        }
    }

    private void checkAdmission() throws Refusal {
        LoginStatus status = target.isEmpty()
                ? LoginStatus.SUCCESS
                : switch (service.admit(connection, initiator, target)) {
                    case ACCEPT -> LoginStatus.SUCCESS;
                    case NO_SUCH_TARGET -> LoginStatus.NOT_FOUND;
                    case NOT_ALLOWED -> LoginStatus.AUTHORIZATION_FAILURE;
                    case TRY_LATER -> LoginStatus.SERVICE_UNAVAILABLE;
                };
        if (status != LoginStatus.SUCCESS) {
            throw new Refusal(status, null);
        }
    }

    /** A host that is logged in already loses that session. Its poller has stopped it before the new one begins. */
    private void enter(ControlPdu pdu, Runnable onRefusal) throws Refusal {
        if (ended) {
            throw new Refusal(LoginStatus.SERVICE_UNAVAILABLE, null);
        }
        checkAdmission(); // again, since a reload may have come between
        boolean discovery = target.isEmpty();
        if (!discovery && chap == null && service.hostRegistry().credentialsOf(initiator) != null) {
            throw new Refusal(LoginStatus.SERVICE_UNAVAILABLE, "it was given a secret while it logged in");
        }
        negotiation.checkLink(discovery);
        InitiatorPort initiatorPort = IscsiTransport.initiatorPort(initiator, isid);
        ConnectionHandle earlier =
                service.earlierSession(connection, initiatorPort, target).orElse(null);
        if (earlier != null) {
            earlier.end("its host has logged in again");
            earlier.abort(_ -> true, _ -> attempt(pdu, onRefusal, () -> enter(pdu, onRefusal)));
            return;
        }
        Optional<String> refusalCause =
                discovery ? Optional.empty() : service.hostRegistry().refusalCause(initiator, connection, 0);
        if (refusalCause.isPresent()) {
            throw new Refusal(LoginStatus.OUT_OF_RESOURCES, refusalCause.get());
        }
        int window = discovery ? 1 : service.queueDepth();
        if (!datamover.reserve(discovery ? DISCOVERY_TASKS : window + Limits.IMMEDIATE_PDUS)) {
            throw new Refusal(LoginStatus.OUT_OF_RESOURCES, null);
        }
        tsih = iscsi.allocateTsih();
        parameters = negotiation.parameters(discovery ? null : service.open(connection, initiatorPort, target), window);
        connection.onConnected(new ConnectionHandle.Identity(initiator, target, tsih, discovery ? 0 : 1, window));
        pdu.acceptLogin(tsih, parameters);
        pdu.finish();
    }

    /** Ends the session that it has made, if any. It can be repeated. */
    void end(boolean loggedOut) {
        if (!ended && parameters != null) {
            iscsi.freeTsih(tsih);
            Optional.ofNullable(parameters.nexus()).ifPresent(nexus -> service.end(nexus, loggedOut));
        }
        ended = true;
    }
}
