package io.blockwire.wire.auth;

import java.security.MessageDigest;

/** The host's side of DH-HMAC-CHAP. */
public final class DhchapHost {
    /** Room for any message. */
    public static final int MESSAGE_BYTES = 4096;

    private final Credentials credentials;
    private final String hostNqn;
    private final String subsystemNqn;
    private final int id = Crypto.sequenceNumber() & 0xFFFF;

    /** Runs Authentication Send and Authentication Receive. */
    public interface Carrier {
        void send(byte[] message);

        byte[] receive();
    }

    public DhchapHost(Credentials credentials, String hostNqn, String subsystemNqn) {
        this.credentials = credentials;
        this.hostNqn = hostNqn;
        this.subsystemNqn = subsystemNqn;
    }

    /** With a target secret, it returns only if the target has proved itself too. */
    public void authenticate(Carrier carrier) throws Rejection {
        carrier.send(offer());
        try {
            answer(new Message(carrier.receive()), carrier);
        } catch (Rejection e) {
            if (e.explanation != Rejection.BY_PEER) {
                carrier.send(Message.failure(Message.FAILURE_2, id, e));
            }
            throw e;
        }
    }

    private byte[] offer() {
        int at = Message.DESCRIPTORS;
        Message offer = Message.of(Message.NEGOTIATE, id, at + Message.DESCRIPTOR_LENGTH)
                .put(Message.DESCRIPTOR_COUNT, 1, 1)
                .put(at, 1, Message.DH_HMAC_CHAP)
                .put(at + Message.HASH_COUNT, 1, Hash.values().length)
                .put(at + Message.GROUP_COUNT, 1, DhGroup.values().length);
        int next = at + Message.HASHES;
        for (Hash hash : Hash.values()) {
            offer.put(next++, 1, hash.id);
        }
        next = at + Message.GROUPS;
        for (DhGroup group : DhGroup.values()) {
            offer.put(next++, 1, group.id);
        }
        return offer.bytes();
    }

    private void answer(Message challenge, Carrier carrier) throws Rejection {
        challenge.expect(Message.CHALLENGE, id);
        Hash hash = Hash.of(challenge.get(Message.HASH, 1))
                .orElseThrow(() ->
                        new Rejection(Rejection.HASH_NOT_USABLE, "it chose a hash function that we did not offer"));
        DhGroup group = DhGroup.of(challenge.get(Message.GROUP, 1))
                .orElseThrow(() -> new Rejection(Rejection.GROUP_NOT_USABLE, "it chose a group that we did not offer"));
        byte[] theirs = challenge.value(hash, 0);
        int length = theirs.length;
        Transaction agreed = new Transaction(id, hash, group);
        agreed.agree(challenge.slice(Message.VALUES + length, challenge.get(Message.DH_LENGTH, Short.BYTES)));

        Secret target = credentials.target();
        byte[] ours = target == null ? new byte[length] : Crypto.random(length);
        int sequence = target == null ? 0 : Crypto.sequenceNumber();
        carrier.send(Message.of(Message.REPLY, id, Message.VALUES + 2 * length + group.length())
                .put(Message.HASH_LENGTH, 1, length)
                .put(Message.VALID, 1, target == null ? 0 : 1)
                .put(Message.DH_LENGTH, Short.BYTES, group.length())
                .put(Message.SEQUENCE, Integer.BYTES, sequence)
                .put(
                        Message.VALUES,
                        agreed.response(
                                true,
                                credentials.host(),
                                theirs,
                                challenge.get(Message.SEQUENCE, Integer.BYTES),
                                hostNqn,
                                subsystemNqn))
                .put(Message.VALUES + length, ours)
                .put(Message.VALUES + 2 * length, agreed.publicValue())
                .bytes());

        Message success = new Message(carrier.receive());
        success.expect(Message.SUCCESS_1, id);
        if (target != null) {
            if ((success.get(Message.VALID, 1) & 1) == 0
                    || !MessageDigest.isEqual(
                            success.value(hash, 0),
                            agreed.response(false, target, ours, sequence, subsystemNqn, hostNqn))) {
                throw Rejection.wrongSecret();
            }
            carrier.send(Message.of(Message.SUCCESS_2, id, Message.VALUES).bytes());
        }
    }
}
