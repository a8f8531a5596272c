package io.blockwire.wire.auth;

import static java.util.Objects.requireNonNull;

import java.security.MessageDigest;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Optional;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The target's side of one DH-HMAC-CHAP transaction. {@link #accept} may take many milliseconds. */
public final class DhchapTarget {
    /** What it waits for, or how it has ended. */
    private enum Step {
        NEGOTIATE,
        REPLY,
        SUCCESS_2,
        SUCCEEDED,
        FAILED
    }

    private final Credentials credentials;
    private final String hostNqn;
    private final String subsystemNqn;
    private final int sequence = Crypto.sequenceNumber();
    private Step step = Step.NEGOTIATE;
    private int id;
    private @Nullable Transaction transaction;
    private byte[] challenge = {};
    private byte @Nullable [] outgoing;
    private @Nullable String failure;

    public DhchapTarget(Credentials credentials, String hostNqn, String subsystemNqn) {
        this.credentials = credentials;
        this.hostNqn = hostNqn;
        this.subsystemNqn = subsystemNqn;
    }

    /** Whether a message would start a transaction. */
    public static boolean begins(byte[] message) {
        return message.length >= Short.BYTES && (message[0] | message[1]) == Message.NEGOTIATE;
    }

    /** Takes the data of an Authentication Send. */
    public void accept(byte[] data) {
        Message message = new Message(data);
        try {
            if (step == Step.FAILED) {
                return;
            } else if (outgoing != null) {
                throw Message.outOfOrder();
            }
            id = step == Step.NEGOTIATE ? message.transaction() : id;
            // Some hosts send Success2 after a one-way transaction too.
            message.expect(
                    step == Step.NEGOTIATE ? Message.NEGOTIATE : step == Step.REPLY ? Message.REPLY : Message.SUCCESS_2,
                    id);
            switch (step) {
                case NEGOTIATE -> challenge(choose(message));
                case REPLY -> verify(message, requireNonNull(transaction));
                default -> step = Step.SUCCEEDED;
            }
        } catch (Rejection e) {
            fail(e);
        }
    }

    private void fail(Rejection why) {
        step = Step.FAILED;
        failure = why.getMessage();
        outgoing = why.explanation == Rejection.BY_PEER ? null : Message.failure(Message.FAILURE_1, id, why);
    }

    private Transaction choose(Message offer) throws Rejection {
        if (offer.get(Message.SECURE_CHANNEL, 1) != 0) {
            throw new Rejection(Rejection.CONCATENATION_MISMATCH, "it wants TLS after authentication");
        }
        for (int i = 0; i < offer.get(Message.DESCRIPTOR_COUNT, 1); i++) {
            Message descriptor = new Message(
                    offer.slice(Message.DESCRIPTORS + i * Message.DESCRIPTOR_LENGTH, Message.DESCRIPTOR_LENGTH));
            if (descriptor.get(0, 1) == Message.DH_HMAC_CHAP) {
                Hash hash = best(ids(descriptor, Message.HASH_COUNT, Message.HASHES), Hash::of, credentials.hash())
                        .orElseThrow(() ->
                                new Rejection(Rejection.HASH_NOT_USABLE, "it offers no hash function that it may use"));
                DhGroup group = best(
                                ids(descriptor, Message.GROUP_COUNT, Message.GROUPS), DhGroup::of, credentials.group())
                        .orElseThrow(() -> new Rejection(
                                Rejection.GROUP_NOT_USABLE, "it offers no Diffie-Hellman group that it may use"));
                return new Transaction(id, hash, group);
            }
        }
        throw new Rejection(Rejection.PROTOCOL_NOT_USABLE, "it does not offer DH-HMAC-CHAP");
    }

    private static byte[] ids(Message descriptor, int countAt, int at) throws Rejection {
        return descriptor.slice(at, Math.min(descriptor.get(countAt, 1), Message.MAX_IDS));
    }

    private static <T extends Enum<T>> Optional<T> best(byte[] ids, IntFunction<Optional<T>> known, @Nullable T only) {
        return IntStream.range(0, ids.length)
                .mapToObj(i -> known.apply(ids[i]))
                .flatMap(Optional::stream)
                .filter(each -> only == null || each.equals(only))
                .min(Comparator.naturalOrder());
    }

    private void challenge(Transaction chosen) {
        transaction = chosen;
        challenge = Crypto.random(chosen.hash.length());
        outgoing = Message.of(Message.CHALLENGE, id, Message.VALUES + challenge.length + chosen.group.length())
                .put(Message.HASH_LENGTH, 1, challenge.length)
                .put(Message.HASH, 1, chosen.hash.id)
                .put(Message.GROUP, 1, chosen.group.id)
                .put(Message.DH_LENGTH, Short.BYTES, chosen.group.length())
                .put(Message.SEQUENCE, Integer.BYTES, sequence)
                .put(Message.VALUES, challenge)
                .put(Message.VALUES + challenge.length, chosen.publicValue())
                .bytes();
        step = Step.REPLY;
    }

    private void verify(Message reply, Transaction agreed) throws Rejection {
        byte[] response = reply.value(agreed.hash, 0);
        int length = response.length;
        agreed.agree(reply.slice(Message.VALUES + 2 * length, reply.get(Message.DH_LENGTH, Short.BYTES)));
        if (!MessageDigest.isEqual(
                response, agreed.response(true, credentials.host(), challenge, sequence, hostNqn, subsystemNqn))) {
            throw Rejection.wrongSecret();
        }
        boolean mutual = (reply.get(Message.VALID, 1) & 1) != 0;
        Message success =
                Message.of(Message.SUCCESS_1, id, Message.VALUES + length).put(Message.HASH_LENGTH, 1, length);
        if (mutual) {
            Secret own = credentials.target();
            byte[] theirs = reply.value(agreed.hash, 1);
            if (own == null || Arrays.equals(theirs, challenge)) {
                throw own == null ? Rejection.cannotProve() : Rejection.reflection();
            }
            success.put(Message.VALID, 1, 1)
                    .put(
                            Message.VALUES,
                            agreed.response(
                                    false,
                                    own,
                                    theirs,
                                    reply.get(Message.SEQUENCE, Integer.BYTES),
                                    subsystemNqn,
                                    hostNqn));
        }
        outgoing = success.bytes();
        step = mutual ? Step.SUCCESS_2 : Step.SUCCEEDED;
    }

    /** The data for an Authentication Receive that has {@code room} bytes. Null if there is none to give. */
    public byte @Nullable [] take(int room) {
        if (outgoing != null && outgoing.length > room) {
            fail(new Rejection(Rejection.INCORRECT_PAYLOAD, "it left too little room for our message"));
        }
        byte[] message = outgoing;
        outgoing = null;
        return message;
    }

    /** Whether the host has proved itself, and the last message has passed. */
    public boolean hasSucceeded() {
        return step == Step.SUCCEEDED && outgoing == null;
    }

    /** Null unless it has failed. */
    public @Nullable String failure() {
        return failure;
    }
}
