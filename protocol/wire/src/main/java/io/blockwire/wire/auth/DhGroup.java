package io.blockwire.wire.auth;

import java.math.BigInteger;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The Diffie-Hellman groups of DH-HMAC-CHAP, in the target's order of preference: the finite field groups of RFC 7919,
 * and then NULL, which means no key exchange.
 */
public enum DhGroup {
    FFDHE2048(1, 2048, 560_316),
    FFDHE3072(2, 3072, 2_625_351),
    FFDHE4096(3, 4096, 5_736_041),
    FFDHE6144(4, 6144, 15_705_020),
    FFDHE8192(5, 8192, 10_965_728),
    NULL(0, 0, 0);

    /**
     * The extra bits of precision with which {@link #prime} sums the series for e, to absorb the rounding of each term.
     */
    private static final int GUARD_BITS = 64;

    final int id;
    private final int bits;
    /** The constant X in the formula of {@link #prime}. */
    private final int offset;

    DhGroup(int id, int bits, int offset) {
        this.id = id;
        this.bits = bits;
        this.offset = offset;
    }

    static Optional<DhGroup> of(int id) {
        return Stream.of(values()).filter(group -> group.id == id).findFirst();
    }

    /** Returns the length of a Diffie-Hellman public value, in bytes. */
    int length() {
        return bits / Byte.SIZE;
    }

    /**
     * Computes the prime of b bits as in RFC 7919, appendix A: 2^b - 2^(b-64) + (floor(2^(b-130) * e) + X) * 2^64 - 1.
     */
    BigInteger prime() {
        BigInteger e = BigInteger.ZERO;
        BigInteger term = BigInteger.ONE.shiftLeft(bits - 130 + GUARD_BITS);
        for (int n = 1; term.signum() > 0; n++) {
            e = e.add(term);
            term = term.divide(BigInteger.valueOf(n));
        }
        return BigInteger.ONE
                .shiftLeft(bits)
                .subtract(BigInteger.ONE.shiftLeft(bits - Long.SIZE))
                .add(e.shiftRight(GUARD_BITS).add(BigInteger.valueOf(offset)).shiftLeft(Long.SIZE))
                .subtract(BigInteger.ONE);
    }
}
