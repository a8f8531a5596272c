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

/** The arithmetic of one DH-HMAC-CHAP transaction, which is the same at both ends. */
final class Transaction {
    /** RFC 7919 asks for at least 400 bits in its largest group. */
    private static final int EXPONENT_BITS = 416;

    private static final Map<DhGroup, DHParameterSpec> PARAMETERS = new ConcurrentHashMap<>();

    final int id;
    final Hash hash;
    final DhGroup group;
    private final @Nullable KeyPair keys;
    private byte @Nullable [] sessionKey;

    Transaction(int id, Hash hash, DhGroup group) {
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

    byte[] publicValue() {
        byte[] padded = new byte[group.length()];
        if (keys != null) {
            byte[] value = ((DHPublicKey) keys.getPublic()).getY().toByteArray();
            int length = Math.min(value.length, padded.length);
            System.arraycopy(value, value.length - length, padded, padded.length - length, length);
        }
        return padded;
    }

    void agree(byte[] peerValue) throws Rejection {
        KeyPair own = keys;
        if (peerValue.length != group.length()) {
            throw new Rejection(Rejection.INCORRECT_PAYLOAD, "its Diffie-Hellman value has the wrong length");
        } else if (own == null) {
            return;
        }
        BigInteger prime = parameters(group).getP();
        BigInteger value = new BigInteger(1, peerValue);
        if (value.compareTo(BigInteger.ONE) <= 0 || value.compareTo(prime.subtract(BigInteger.ONE)) >= 0) {
            throw new Rejection(Rejection.INCORRECT_PAYLOAD, "its Diffie-Hellman value is not in the group");
        }
        sessionKey = hash.digest(Crypto.call(() -> {
            KeyAgreement agreement = KeyAgreement.getInstance("DH");
            agreement.init(own.getPrivate());
            agreement.doPhase(
                    KeyFactory.getInstance("DH").generatePublic(new DHPublicKeySpec(value, prime, BigInteger.TWO)),
                    true);
            return agreement.generateSecret();
        }));
    }

    /** How {@code prover} shows {@code verifier} that it has the secret. */
    byte[] response(boolean ofHost, Secret secret, byte[] challenge, int sequence, String prover, String verifier) {
        byte[] numbers = ByteBuffer.allocate(Integer.BYTES + Short.BYTES + 1) // the last says: no secure channel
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
