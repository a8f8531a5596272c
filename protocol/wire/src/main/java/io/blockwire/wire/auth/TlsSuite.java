package io.blockwire.wire.auth;

/** The TLS 1.3 cipher suites of NVMe/TCP. A constant's name is the suite's name in RFC 8446. */
public enum TlsSuite {
    TLS_AES_128_GCM_SHA256(0x1301, DhchapHash.SHA256),
    TLS_AES_256_GCM_SHA384(0x1302, DhchapHash.SHA384);

    /** The suite's hash function. Keys and PSK identities number it as DH-HMAC-CHAP does. */
    final DhchapHash hash;

    private final int code;

    TlsSuite(int code, DhchapHash hash) {
        this.code = code;
        this.hash = hash;
    }

    /** Returns the two bytes that identify the suite in a ClientHello. */
    public byte[] code() {
        return new byte[] {(byte) (code >> Byte.SIZE), (byte) code};
    }
}
