package io.blockwire.wire.auth;

import java.util.Optional;
import java.util.stream.Stream;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/** The hash functions of DH-HMAC-CHAP (NVMe 2.0, "DH-HMAC-CHAP Protocol"), in the target's order of preference. */
public enum DhchapHash {
    SHA256(1, 256),
    SHA384(2, 384),
    SHA512(3, 512);

    final int id;
    private final int bits;

    DhchapHash(int id, int bits) {
        this.id = id;
        this.bits = bits;
    }

    static Optional<DhchapHash> of(int id) {
        return Stream.of(values()).filter(hash -> hash.id == id).findFirst();
    }

    /** Returns the length of a digest in bytes, which is also the length of a challenge and of a response. */
    int length() {
        return bits / Byte.SIZE;
    }

    byte[] digest(byte[] data) {
        return Crypto.digest("SHA-" + bits, data);
    }

    byte[] hmac(byte[] key, byte[]... parts) {
        return Crypto.call(() -> {
            Mac mac = Mac.getInstance("HmacSHA" + bits);
            mac.init(new SecretKeySpec(key, mac.getAlgorithm()));
            Stream.of(parts).forEach(mac::update);
            return mac.doFinal();
        });
    }
}
