package io.blockwire.target.transport.iscsi;

import io.blockwire.target.core.ConnectionHandle;
import io.blockwire.target.core.Port;
import io.blockwire.target.scsi.ScsiControlPlane;
import io.blockwire.wire.iscsi.Bhs;
import io.blockwire.wire.iscsi.Iqn;
import io.blockwire.wire.iscsi.KeyValueText;
import io.blockwire.wire.text.Address;
import io.blockwire.wire.text.InputException;
import java.io.ByteArrayOutputStream;
import java.util.Arrays;
import java.util.Collections;
import java.util.Iterator;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Answers the Text Requests of one session, chiefly SendTargets (RFC 7143, "SendTargets Operation"). A long answer is
 * generated piece by piece, as the host asks for each further response. The conductor owns it.
 */
final class TextRequests {
    /**
     * The Target Transfer Tag of an unfinished exchange. One value is enough, as a session has one exchange at a time.
     */
    private static final int TRANSFER_TAG = 1;

    private static final String SEND_TARGETS = "SendTargets";

    private final ConnectionHandle connection;
    private final ScsiControlPlane service;
    private final Login login;
    private final int maxReplyBytes;
    private final TextAssembler input = new TextAssembler();
    private SessionParameters parameters;

    /** Whether the host may continue the last exchange. */
    private boolean inProgress;

    /** The parts of the answer that have not been generated yet. */
    private Iterator<byte[]> remainingParts = Collections.emptyIterator();

    /** The generated text that did not fit in the last response. */
    private byte[] unsent = {};

    TextRequests(
            ConnectionHandle connection,
            ScsiControlPlane service,
            Login login,
            SessionParameters parameters,
            int maxReplyBytes) {
        this.maxReplyBytes = maxReplyBytes;
        this.connection = connection;
        this.service = service;
        this.login = login;
        this.parameters = parameters;
    }

    /** Answers a Text Request with the next Text Response of its exchange, or with a Reject if it is invalid. */
    void answer(ControlPdu pdu) {
        int tag = pdu.task.word(Bhs.TRANSFER_TAG);
        if (tag == Bhs.NO_TAG) {
            input.clear();
            start(Stream.empty());
        } else if (tag != TRANSFER_TAG || !inProgress) {
            pdu.reject(Bhs.REJECT_INVALID_FIELD);
            return;
        }
        try {
            input.take(pdu).filter(keys -> !keys.isEmpty()).ifPresent(this::startAnswer);
        } catch (InputException e) {
            inProgress = false;
            pdu.reject(Bhs.REJECT_PROTOCOL_ERROR);
            return;
        }
        int maxBytes = Math.min(parameters.hostMaxRecvSegment(), maxReplyBytes);
        byte[] text = textUpTo(maxBytes);
        int sent = pdu.setText(Arrays.copyOf(text, Math.min(text.length, maxBytes)));
        unsent = Arrays.copyOfRange(text, sent, text.length);
        inProgress = hasMore() || (pdu.task.flags() & (Bhs.FINAL | Bhs.CONTINUE)) != Bhs.FINAL;
        pdu.completeTextResponse(
                hasMore() ? Bhs.CONTINUE : inProgress ? 0 : Bhs.FINAL,
                inProgress ? TRANSFER_TAG : Bhs.NO_TAG,
                parameters);
    }

    /** Returns the unsent text, extended with further targets until it reaches {@code maxBytes} or the answer ends. */
    private byte[] textUpTo(int maxBytes) {
        ByteArrayOutputStream text = new ByteArrayOutputStream();
        text.writeBytes(unsent);
        while (text.size() < maxBytes && remainingParts.hasNext()) {
            text.writeBytes(remainingParts.next());
        }
        return text.toByteArray();
    }

    private boolean hasMore() {
        return unsent.length > 0 || remainingParts.hasNext();
    }

    private void start(Stream<byte[]> answer) {
        remainingParts = answer.iterator();
        unsent = new byte[0];
    }

    /**
     * Starts the answer to a request's keys. Of the login keys, only MaxRecvDataSegmentLength may be declared again.
     */
    private void startAnswer(Map<String, String> keys) {
        String segment = keys.remove(LoginKeyNegotiation.MAX_RECV_SEGMENT);
        if (segment != null && !connection.localAddress().needsRdma()) {
            parameters = parameters.withHostMaxRecvSegment(
                    LoginKeyNegotiation.length(LoginKeyNegotiation.MAX_RECV_SEGMENT, segment));
        }
        String which = keys.remove(SEND_TARGETS);
        start(Stream.concat(
                keys.keySet().stream().map(key -> KeyValueText.encode(key, LoginKeyNegotiation.NOT_UNDERSTOOD)),
                which == null ? Stream.empty() : targets(which)));
    }

    /** Returns the answer to SendTargets, one element for each target. A normal session may not ask for All. */
    private Stream<byte[]> targets(String which) {
        boolean all = which.equals("All");
        if (all && !login.target().isEmpty()) {
            return Stream.of(KeyValueText.encode(SEND_TARGETS, "Reject"));
        }
        String wanted = which.isEmpty() ? login.target() : Iqn.normalize(which);
        return (all
                        ? service.listings(IscsiTransport.INSTANCE, login.initiator(), connection)
                        : service.listing(IscsiTransport.INSTANCE, login.initiator(), connection, wanted).stream())
                .map(this::describe)
                .filter(text -> text.length > 0);
    }

    /**
     * Returns a target's TargetName and TargetAddress keys, or no bytes if it has no suitable port. An address does not
     * say whether it is for TCP or iSER, so a host is told only the addresses of the transport that it is using.
     */
    private byte[] describe(ScsiControlPlane.Listing listing) {
        Address localAddress = connection.localAddress();
        ByteArrayOutputStream text = new ByteArrayOutputStream();
        for (Port port : listing.ports()) {
            Address address = port.addressFrom(localAddress).orElse(null);
            if (address != null && address.scheme() == localAddress.scheme()) {
                text.writeBytes(text.size() == 0 ? KeyValueText.encode("TargetName", listing.name()) : new byte[0]);
                text.writeBytes(KeyValueText.encode("TargetAddress", address.authority() + "," + port.id()));
            }
        }
        return text.toByteArray();
    }
}
