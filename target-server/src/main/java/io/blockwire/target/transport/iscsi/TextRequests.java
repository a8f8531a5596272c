package io.blockwire.target.transport.iscsi;

import io.blockwire.target.core.ConnectionHandle;
import io.blockwire.target.core.Port;
import io.blockwire.target.scsi.ScsiService;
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

/** Answers a session's text requests, on the control plane. A long answer is made only as fast as the host takes it. */
final class TextRequests {
    private static final int TRANSFER_TAG = 1;
    private static final String SEND_TARGETS = "SendTargets";

    private final ConnectionHandle connection;
    private final ScsiService service;
    private final Login login;
    private final int maxReplyBytes;
    private final TextInput input = new TextInput();
    private SessionParameters parameters;
    private boolean underWay;
    private Iterator<byte[]> pairs = Collections.emptyIterator();
    /** What the last reply had no room for. */
    private byte[] rest = {};

    TextRequests(
            ConnectionHandle connection,
            ScsiService service,
            Login login,
            SessionParameters parameters,
            int maxReplyBytes) {
        this.maxReplyBytes = maxReplyBytes;
        this.connection = connection;
        this.service = service;
        this.login = login;
        this.parameters = parameters;
    }

    void answer(ControlPdu pdu) {
        int tag = pdu.task.word(Bhs.TRANSFER_TAG);
        if (tag == Bhs.NO_TAG) {
            input.clear();
            start(Stream.empty());
        } else if (tag != TRANSFER_TAG || !underWay) {
            pdu.reject(Bhs.REJECT_INVALID_FIELD);
            return;
        }
        try {
            input.take(pdu).filter(asked -> !asked.isEmpty()).ifPresent(this::answerAll);
        } catch (InputException e) {
            underWay = false;
            pdu.reject(Bhs.REJECT_PROTOCOL_ERROR);
            return;
        }
        int room = Math.min(parameters.hostSegment(), maxReplyBytes);
        byte[] text = textUpTo(room);
        int sent = pdu.setText(Arrays.copyOf(text, Math.min(text.length, room)));
        rest = Arrays.copyOfRange(text, sent, text.length);
        underWay = hasMore() || (pdu.task.flags() & (Bhs.FINAL | Bhs.CONTINUE)) != Bhs.FINAL;
        pdu.completeTextResponse(
                hasMore() ? Bhs.CONTINUE : underWay ? 0 : Bhs.FINAL, underWay ? TRANSFER_TAG : Bhs.NO_TAG, parameters);
    }

    /** The unsent text, with as many further targets as it takes to fill {@code room}. Each is described once. */
    private byte[] textUpTo(int room) {
        ByteArrayOutputStream text = new ByteArrayOutputStream();
        text.writeBytes(rest);
        while (text.size() < room && pairs.hasNext()) {
            text.writeBytes(pairs.next());
        }
        return text.toByteArray();
    }

    private boolean hasMore() {
        return rest.length > 0 || pairs.hasNext();
    }

    private void start(Stream<byte[]> answer) {
        pairs = answer.iterator();
        rest = new byte[0];
    }

    /** Of the keys of a login, only this one may come again. */
    private void answerAll(Map<String, String> asked) {
        String segment = asked.remove(Negotiation.HOST_SEGMENT);
        if (segment != null && !connection.localAddress().needsRdma()) {
            parameters = parameters.withHostSegment(Negotiation.length(Negotiation.HOST_SEGMENT, segment));
        }
        String which = asked.remove(SEND_TARGETS);
        start(Stream.concat(
                asked.keySet().stream().map(key -> KeyValueText.encode(key, Negotiation.NOT_UNDERSTOOD)),
                which == null ? Stream.empty() : targets(which)));
    }

    /**
     * A normal session learns only of its own target. An address does not say whether it is TCP's or iSER's, so a host
     * is told only those of the kind that it asked by.
     */
    private Stream<byte[]> targets(String which) {
        boolean all = which.equals("All");
        if (all && !login.target.isEmpty()) {
            return Stream.of(KeyValueText.encode(SEND_TARGETS, "Reject"));
        }
        String wanted = which.isEmpty() ? login.target : Iqn.normalize(which);
        return (all
                        ? service.listings(IscsiTransport.INSTANCE, login.initiator)
                        : service.listing(IscsiTransport.INSTANCE, login.initiator, wanted).stream())
                .map(this::describe)
                .filter(text -> text.length > 0);
    }

    private byte[] describe(ScsiService.Listing listing) {
        Address askedAt = connection.localAddress();
        ByteArrayOutputStream text = new ByteArrayOutputStream();
        for (Port port : listing.ports()) {
            Address address = port.addressFrom(askedAt).orElse(null);
            if (address != null && address.scheme() == askedAt.scheme()) {
                text.writeBytes(text.size() == 0 ? KeyValueText.encode("TargetName", listing.name()) : new byte[0]);
                text.writeBytes(KeyValueText.encode("TargetAddress", address.authority() + "," + port.id()));
            }
        }
        return text.toByteArray();
    }
}
