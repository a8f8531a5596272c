package io.blockwire.wire.auth;

import static java.util.Objects.requireNonNull;

import java.security.MessageDigest;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Optional;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The target's side of one DH-HMAC-CHAP transaction (NVMe 2.0, "DH-HMAC-CHAP Protocol").
 *
 * <p>Not thread-safe: one thread at a time may use it. {@link #accept} can take many milliseconds for the
 * Diffie-Hellman arithmetic, so the target calls it on a worker thread. The other methods run on the conductor
 * (control-plane) thread.
 */
public final class DhchapTarget {
    /** The message that the target expects next, or the outcome of the transaction. */
    private enum State {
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
    private State state = State.NEGOTIATE;
    private int id;
    private @Nullable DhchapTransaction transaction;
    private byte[] challenge = {};
    /** The message that the host's next Authentication Receive fetches, or null if there is none. */
    private byte @Nullable [] outgoing;

    private @Nullable String failure;

    public DhchapTarget(Credentials credentials, String hostNqn, String subsystemNqn) {
        this.credentials = credentials;
        this.hostNqn = hostNqn;
        this.subsystemNqn = subsystemNqn;
    }

    /** Returns whether {@code message} is an AUTH_Negotiate, which starts a new transaction. */
    public static boolean isNegotiate(byte[] message) {
        return message.length >= Short.BYTES && (message[0] | message[1]) == DhchapMessage.NEGOTIATE;
    }

    /** Processes the data of an Authentication Send. An invalid message sets {@link #failure}, and does not throw. */
    public void accept(byte[] data) {
        DhchapMessage message = new DhchapMessage(data);
        try {
            if (state == State.FAILED) {
                return;
            } else if (outgoing != null) {
                throw DhchapMessage.outOfOrder();
            }
            id = state == State.NEGOTIATE ? message.transaction() : id;
            // Success2 is accepted even once authentication has succeeded: some hosts send it after a one-way
            // transaction too.
            message.expect(
                    state == State.NEGOTIATE
                            ? DhchapMessage.NEGOTIATE
                            : state == State.REPLY ? DhchapMessage.REPLY : DhchapMessage.SUCCESS_2,
                    id);
            switch (state) {
                case NEGOTIATE -> prepareChallenge(negotiate(message));
                case REPLY -> verify(message, requireNonNull(transaction));
                default -> state = State.SUCCEEDED;
            }
        } catch (AuthException e) {
            fail(e);
        }
    }

    private void fail(AuthException reason) {
        state = State.FAILED;
        failure = reason.getMessage();
        outgoing = reason.explanation == AuthException.BY_PEER
                ? null
                : DhchapMessage.failure(DhchapMessage.FAILURE_1, id, reason);
    }

    /** Selects the hash function and the Diffie-Hellman group from the host's AUTH_Negotiate message. */
    private DhchapTransaction negotiate(DhchapMessage offer) throws AuthException {
        if (offer.get(DhchapMessage.SECURE_CHANNEL, 1) != 0) {
            throw new AuthException(
                    AuthException.CONCATENATION_MISMATCH,
                    "the host asks for TLS after authentication, which is not supported");
        }
        for (int i = 0; i < offer.get(DhchapMessage.DESCRIPTOR_COUNT, 1); i++) {
            DhchapMessage descriptor = new DhchapMessage(offer.slice(
                    DhchapMessage.DESCRIPTORS + i * DhchapMessage.DESCRIPTOR_LENGTH, DhchapMessage.DESCRIPTOR_LENGTH));
            if (descriptor.get(0, 1) == DhchapMessage.DH_HMAC_CHAP) {
                DhchapHash hash = preferred(
                                ids(descriptor, DhchapMessage.HASH_COUNT, DhchapMessage.HASHES),
                                DhchapHash::of,
                                credentials.hash())
                        .orElseThrow(() -> new AuthException(
                                AuthException.HASH_NOT_USABLE, "the host offers no allowed hash function"));
                DhGroup group = preferred(
                                ids(descriptor, DhchapMessage.GROUP_COUNT, DhchapMessage.GROUPS),
                                DhGroup::of,
                                credentials.group())
                        .orElseThrow(() -> new AuthException(
                                AuthException.GROUP_NOT_USABLE, "the host offers no allowed Diffie-Hellman group"));
                return new DhchapTransaction(id, hash, group);
            }
        }
        throw new AuthException(AuthException.PROTOCOL_NOT_USABLE, "the host does not offer DH-HMAC-CHAP");
    }

    private static byte[] ids(DhchapMessage descriptor, int countAt, int at) throws AuthException {
        return descriptor.slice(at, Math.min(descriptor.get(countAt, 1), DhchapMessage.MAX_IDS));
    }

    /**
     * Returns the hash function or group that the target prefers among the offered {@code ids}. If {@code only} is not
     * null, no other choice is allowed.
     */
    private static <T extends Enum<T>> Optional<T> preferred(
            byte[] ids, IntFunction<Optional<T>> known, @Nullable T only) {
        return IntStream.range(0, ids.length)
                .mapToObj(i -> known.apply(ids[i]))
                .flatMap(Optional::stream)
                .filter(each -> only == null || each.equals(only))
                .min(Comparator.naturalOrder());
    }

    private void prepareChallenge(DhchapTransaction chosen) {
        transaction = chosen;
        challenge = Crypto.random(chosen.hash.length());
        outgoing = DhchapMessage.of(
                        DhchapMessage.CHALLENGE, id, DhchapMessage.VALUES + challenge.length + chosen.group.length())
                .put(DhchapMessage.HASH_LENGTH, 1, challenge.length)
                .put(DhchapMessage.HASH, 1, chosen.hash.id)
                .put(DhchapMessage.GROUP, 1, chosen.group.id)
                .put(DhchapMessage.DH_LENGTH, Short.BYTES, chosen.group.length())
                .put(DhchapMessage.SEQUENCE, Integer.BYTES, sequence)
                .put(DhchapMessage.VALUES, challenge)
                .put(DhchapMessage.VALUES + challenge.length, chosen.publicValue())
                .bytes();
        state = State.REPLY;
    }

    private void verify(DhchapMessage reply, DhchapTransaction agreed) throws AuthException {
        byte[] response = reply.value(agreed.hash, 0);
        int length = response.length;
        agreed.computeSessionKey(
                reply.slice(DhchapMessage.VALUES + 2 * length, reply.get(DhchapMessage.DH_LENGTH, Short.BYTES)));
        if (!MessageDigest.isEqual(
                response, agreed.response(true, credentials.host(), challenge, sequence, hostNqn, subsystemNqn))) {
            throw AuthException.wrongSecret();
        }
        boolean mutual = (reply.get(DhchapMessage.VALID, 1) & 1) != 0;
        DhchapMessage success = DhchapMessage.of(DhchapMessage.SUCCESS_1, id, DhchapMessage.VALUES + length)
                .put(DhchapMessage.HASH_LENGTH, 1, length);
        if (mutual) {
            Secret targetSecret = credentials.target();
            byte[] hostChallenge = reply.value(agreed.hash, 1);
            if (targetSecret == null || Arrays.equals(hostChallenge, challenge)) {
                throw targetSecret == null ? AuthException.noTargetSecret() : AuthException.reflectedChallenge();
            }
            success.put(DhchapMessage.VALID, 1, 1)
                    .put(
                            DhchapMessage.VALUES,
                            agreed.response(
                                    false,
                                    targetSecret,
                                    hostChallenge,
                                    reply.get(DhchapMessage.SEQUENCE, Integer.BYTES),
                                    subsystemNqn,
                                    hostNqn));
        }
        outgoing = success.bytes();
        state = mutual ? State.SUCCESS_2 : State.SUCCEEDED;
    }

    /**
     * Removes and returns the message for an Authentication Receive, or null if none is pending. If the message is
     * longer than {@code allocationLength}, the transaction fails and an AUTH_Failure1 is returned instead.
     */
    public byte @Nullable [] takeOutgoing(int allocationLength) {
        if (outgoing != null && outgoing.length > allocationLength) {
            fail(new AuthException(
                    AuthException.INCORRECT_PAYLOAD,
                    "the host's Authentication Receive is too short for the target's message"));
        }
        byte[] message = outgoing;
        outgoing = null;
        return message;
    }

    /** Returns whether the host has authenticated, and the last message of the transaction has been exchanged. */
    public boolean hasSucceeded() {
        return state == State.SUCCEEDED && outgoing == null;
    }

    /** Returns why the transaction failed, or null if it has not failed. */
    public @Nullable String failure() {
        return failure;
    }
}
