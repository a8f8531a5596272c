package io.blockwire.wire.auth;

import java.security.MessageDigest;

/**
 * The host's side of one DH-HMAC-CHAP transaction (NVMe 2.0, "DH-HMAC-CHAP Protocol"). Not thread-safe: the whole
 * exchange runs on the thread that calls {@link #authenticate}, and blocks that thread.
 */
public final class DhchapHost {
    /** The allocation length for Authentication Receive, in bytes. It is enough for any DH-HMAC-CHAP message. */
    public static final int MESSAGE_BYTES = 4096;

    private final Credentials credentials;
    private final String hostNqn;
    private final String subsystemNqn;
    private final int id = Crypto.sequenceNumber() & 0xFFFF;

    /** The queue that carries the messages, in Authentication Send and Authentication Receive commands. */
    public interface MessageChannel {
        void send(byte[] message);

        /** Sends an AUTH_Failure2 message, after which the target may disconnect without an answer, as Linux's does. */
        default void sendFailure(byte[] message) {
            send(message);
        }

        byte[] receive();
    }

    public DhchapHost(Credentials credentials, String hostNqn, String subsystemNqn) {
        this.credentials = credentials;
        this.hostNqn = hostNqn;
        this.subsystemNqn = subsystemNqn;
    }

    /**
     * Runs the transaction, and throws if it fails. If the credentials have a target secret, the target must
     * authenticate too.
     */
    public void authenticate(MessageChannel channel) throws AuthException {
        channel.send(negotiateMessage());
        try {
            replyToChallenge(new DhchapMessage(channel.receive()), channel);
        } catch (AuthException e) {
            if (e.explanation != AuthException.BY_PEER) {
                channel.sendFailure(DhchapMessage.failure(DhchapMessage.FAILURE_2, id, e));
            }
            throw e;
        }
    }

    /** Builds the AUTH_Negotiate message, which offers every hash function and every Diffie-Hellman group. */
    private byte[] negotiateMessage() {
        int at = DhchapMessage.DESCRIPTORS;
        DhchapMessage offer = DhchapMessage.of(DhchapMessage.NEGOTIATE, id, at + DhchapMessage.DESCRIPTOR_LENGTH)
                .put(DhchapMessage.DESCRIPTOR_COUNT, 1, 1)
                .put(at, 1, DhchapMessage.DH_HMAC_CHAP)
                .put(at + DhchapMessage.HASH_COUNT, 1, DhchapHash.values().length)
                .put(at + DhchapMessage.GROUP_COUNT, 1, DhGroup.values().length);
        int next = at + DhchapMessage.HASHES;
        for (DhchapHash hash : DhchapHash.values()) {
            offer.put(next++, 1, hash.id);
        }
        next = at + DhchapMessage.GROUPS;
        for (DhGroup group : DhGroup.values()) {
            offer.put(next++, 1, group.id);
        }
        return offer.bytes();
    }

    /**
     * Answers the target's Challenge with a Reply, and checks the target's Success1 message. Then sends Success2 if
     * authentication is bidirectional.
     */
    private void replyToChallenge(DhchapMessage challenge, MessageChannel channel) throws AuthException {
        challenge.expect(DhchapMessage.CHALLENGE, id);
        DhchapHash hash = DhchapHash.of(challenge.get(DhchapMessage.HASH, 1))
                .orElseThrow(() -> new AuthException(
                        AuthException.HASH_NOT_USABLE, "the target chose a hash function that was not offered"));
        DhGroup group = DhGroup.of(challenge.get(DhchapMessage.GROUP, 1))
                .orElseThrow(() -> new AuthException(
                        AuthException.GROUP_NOT_USABLE,
                        "the target chose a Diffie-Hellman group that was not offered"));
        byte[] targetChallenge = challenge.value(hash, 0);
        int length = targetChallenge.length;
        DhchapTransaction transaction = new DhchapTransaction(id, hash, group);
        transaction.computeSessionKey(
                challenge.slice(DhchapMessage.VALUES + length, challenge.get(DhchapMessage.DH_LENGTH, Short.BYTES)));

        Secret targetSecret = credentials.target();
        byte[] hostChallenge = targetSecret == null ? new byte[length] : Crypto.random(length);
        int sequence = targetSecret == null ? 0 : Crypto.sequenceNumber();
        channel.send(DhchapMessage.of(DhchapMessage.REPLY, id, DhchapMessage.VALUES + 2 * length + group.length())
                .put(DhchapMessage.HASH_LENGTH, 1, length)
                .put(DhchapMessage.VALID, 1, targetSecret == null ? 0 : 1)
                .put(DhchapMessage.DH_LENGTH, Short.BYTES, group.length())
                .put(DhchapMessage.SEQUENCE, Integer.BYTES, sequence)
                .put(
                        DhchapMessage.VALUES,
                        transaction.response(
                                true,
                                credentials.host(),
                                targetChallenge,
                                challenge.get(DhchapMessage.SEQUENCE, Integer.BYTES),
                                hostNqn,
                                subsystemNqn))
                .put(DhchapMessage.VALUES + length, hostChallenge)
                .put(DhchapMessage.VALUES + 2 * length, transaction.publicValue())
                .bytes());

        DhchapMessage success = new DhchapMessage(channel.receive());
        success.expect(DhchapMessage.SUCCESS_1, id);
        if (targetSecret != null) {
            if ((success.get(DhchapMessage.VALID, 1) & 1) == 0
                    || !MessageDigest.isEqual(
                            success.value(hash, 0),
                            transaction.response(
                                    false, targetSecret, hostChallenge, sequence, subsystemNqn, hostNqn))) {
                throw AuthException.wrongSecret();
            }
            channel.send(DhchapMessage.of(DhchapMessage.SUCCESS_2, id, DhchapMessage.VALUES)
                    .bytes());
        }
    }
}
