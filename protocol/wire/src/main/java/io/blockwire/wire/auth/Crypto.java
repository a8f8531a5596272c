package io.blockwire.wire.auth;

import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.util.stream.Stream;

/** The JDK's cryptography, of which we use only what every JDK has. */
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

    /** DH-HMAC-CHAP's sequence numbers are never 0. */
    static int sequenceNumber() {
        return RANDOM.nextInt(1, Integer.MAX_VALUE);
    }

    static byte[] digest(String algorithm, byte[]... parts) {
        MessageDigest digest = call(() -> MessageDigest.getInstance(algorithm));
        Stream.of(parts).forEach(digest::update);
        return digest.digest();
    }
}
