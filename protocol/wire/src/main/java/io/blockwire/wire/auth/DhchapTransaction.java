package io.blockwire.wire.auth;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.security.KeyFactory;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import javax.crypto.KeyAgreement;
import javax.crypto.interfaces.DHPublicKey;
import javax.crypto.spec.DHParameterSpec;
import javax.crypto.spec.DHPublicKeySpec;
import org.jspecify.annotations.Nullable;

/**
 * The cryptography of one DH-HMAC-CHAP transaction, which is the same for host and target: the Diffie-Hellman exchange,
 * and the response to a challenge (NVMe 2.0, "DH-HMAC-CHAP Protocol"). One thread at a time uses it.
 */
final class DhchapTransaction {
    /** The length of a private Diffie-Hellman exponent. RFC 7919 asks for at least 400 bits in its largest group. */
    private static final int EXPONENT_BITS = 416;

    private static final Map<DhGroup, DHParameterSpec> PARAMETERS = new ConcurrentHashMap<>();

    final int id;
    final DhchapHash hash;
    final DhGroup group;
    private final @Nullable KeyPair keys;
    private byte @Nullable [] sessionKey;

    DhchapTransaction(int id, DhchapHash hash, DhGroup group) {
        this.id = id;
        this.hash = hash;
        this.group = group;
        keys = group == DhGroup.NULL
                ? null
                : Crypto.call(() -> {
                    KeyPairGenerator generator = KeyPairGenerator.getInstance("DH");
                    generator.initialize(parameters(group));
                    return generator.generateKeyPair();
                });
    }

    private static DHParameterSpec parameters(DhGroup group) {
        return PARAMETERS.computeIfAbsent(
                group, _ -> new DHParameterSpec(group.prime(), BigInteger.TWO, EXPONENT_BITS));
    }

    /** Returns this side's Diffie-Hellman public value, big-endian and padded to the group's length. */
    byte[] publicValue() {
        byte[] padded = new byte[group.length()];
        if (keys != null) {
            byte[] value = ((DHPublicKey) keys.getPublic()).getY().toByteArray();
            int length = Math.min(value.length, padded.length);
            System.arraycopy(value, value.length - length, padded, padded.length - length, length);
        }
        return padded;
    }

    /** Validates the peer's public value, and derives the session key from it. The NULL group has no session key. */
    void computeSessionKey(byte[] peerValue) throws AuthException {
        KeyPair ownKeys = keys;
        if (peerValue.length != group.length()) {
            throw new AuthException(
                    AuthException.INCORRECT_PAYLOAD, "the peer's Diffie-Hellman value has the wrong length");
        } else if (ownKeys == null) {
            return;
        }
        BigInteger prime = parameters(group).getP();
        BigInteger value = new BigInteger(1, peerValue);
        if (value.compareTo(BigInteger.ONE) <= 0 || value.compareTo(prime.subtract(BigInteger.ONE)) >= 0) {
            throw new AuthException(
                    AuthException.INCORRECT_PAYLOAD, "the peer's Diffie-Hellman value is not in the group");
        }
        sessionKey = hash.digest(Crypto.call(() -> {
            KeyAgreement agreement = KeyAgreement.getInstance("DH");
            agreement.init(ownKeys.getPrivate());
            agreement.doPhase(
                    KeyFactory.getInstance("DH").generatePublic(new DHPublicKeySpec(value, prime, BigInteger.TWO)),
                    true);
            return agreement.generateSecret();
        }));
    }

    /**
     * Computes the response with which {@code prover} shows {@code verifier} that the prover has the secret. Those two
     * parameters are NQNs. {@code ofHost} is true if the prover is the host, and false if it is the controller.
     */
    byte[] response(boolean ofHost, Secret secret, byte[] challenge, int sequence, String prover, String verifier) {
        // The last byte is SC_C, which stays 0: no secure channel follows.
        byte[] numbers = ByteBuffer.allocate(Integer.BYTES + Short.BYTES + 1)
                .order(ByteOrder.LITTLE_ENDIAN)
                .putInt(sequence)
                .putShort((short) id)
                .array();
        return hash.hmac(
                secret.keyFor(prover),
                sessionKey == null ? challenge : hash.hmac(sessionKey, challenge),
                numbers,
                ((ofHost ? "HostHost" : "Controller") + prover + "\0" + verifier).getBytes(UTF_8));
    }
}
