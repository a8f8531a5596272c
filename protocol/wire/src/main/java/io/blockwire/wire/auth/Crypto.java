package io.blockwire.wire.auth;

import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.util.stream.Stream;

/**
 * Helpers for the JDK's cryptography. This package uses only algorithms that every JDK has, so a
 * {@link GeneralSecurityException} is a bug, and is rethrown unchecked. Thread-safe.
 */
final class Crypto {
    private static final SecureRandom RANDOM = new SecureRandom();

    interface Call<T> {
        T run() throws GeneralSecurityException;
    }

    private Crypto() {}

    static <T> T call(Call<T> call) {
        try {
            return call.run();
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException(e);
        }
    }

    static byte[] random(int length) {
        byte[] bytes = new byte[length];
        RANDOM.nextBytes(bytes);
        return bytes;
    }

    /** Returns a random DH-HMAC-CHAP sequence number, which must never be 0. */
    static int sequenceNumber() {
        return RANDOM.nextInt(1, Integer.MAX_VALUE);
    }

    static byte[] digest(String algorithm, byte[]... parts) {
        MessageDigest digest = call(() -> MessageDigest.getInstance(algorithm));
        Stream.of(parts).forEach(digest::update);
        return digest.digest();
    }
}
