package io.blockwire.wire.auth;

/**
 * The pre-shared key of one TLS handshake, which is derived from a {@link TlsKey} for one host and one subsystem.
 * Immutable.
 */
public final class TlsPsk {
    /**
     * The ways in which hosts derive an identity and a PSK from one key. The specification encodes the labels of its
     * HKDF as RFC 8446 does. libnvme up to 1.15 writes their length little-endian and leaves out the other lengths.
     */
    public enum Derivation {
        V1_RFC("identity v1", true, true),
        V1_OLD_LIBNVME("identity v1 as libnvme 1.15 derives it", true, false),
        V0_RFC("identity v0", false, true),
        V0_OLD_LIBNVME("identity v0 as libnvme 1.15 derives it", false, false);

        final boolean hasDigest;
        final boolean hasRfcLabels;
        private final String text;

        Derivation(String text, boolean hasDigest, boolean hasRfcLabels) {
            this.text = text;
            this.hasDigest = hasDigest;
            this.hasRfcLabels = hasRfcLabels;
        }

        @Override
        public String toString() {
            return text;
        }
    }

    private final TlsKey key;
    private final Derivation derivation;
    private final PskIdentity identity;
    private final byte[] secret;

    TlsPsk(TlsKey key, Derivation derivation, PskIdentity identity, byte[] secret) {
        this.key = key;
        this.derivation = derivation;
        this.identity = identity;
        this.secret = secret;
    }

    /** Returns the key from which this PSK was derived. */
    public TlsKey key() {
        return key;
    }

    public Derivation derivation() {
        return derivation;
    }

    public PskIdentity identity() {
        return identity;
    }

    public byte[] secret() {
        return secret.clone();
    }

    /** Describes the suite and the derivation. It does not reveal the secret. */
    @Override
    public String toString() {
        return identity.suite() + ", " + derivation;
    }
}
