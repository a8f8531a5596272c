package io.blockwire.wire.auth;

import io.blockwire.wire.LittleEndian;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;

/**
 * A message of NVMe in-band authentication, with accessors for its little-endian fields (NVMe 2.0, "Common
 * Authentication Messages" and "DH-HMAC-CHAP Protocol"). Reading past its end fails the authentication. Not
 * thread-safe: it is used within one call.
 *
 * <pre>
 * every message:               0 AUTH_TYPE | 1 AUTH_ID | 4 transaction id
 * Challenge, Reply, Success1:  6 hash length | 8 hash id, or "value valid" flag | 9 DH group id
 *                             10 DH value length | 12 sequence number | 16 values
 * </pre>
 */
final class DhchapMessage {
    // The kinds of message: AUTH_TYPE and AUTH_ID, read together as a little-endian 16-bit value.
    static final int NEGOTIATE = 0x0000;

    static final int CHALLENGE = 0x0101;
    static final int REPLY = 0x0201;
    static final int SUCCESS_1 = 0x0301;
    static final int SUCCESS_2 = 0x0401;
    static final int FAILURE_2 = 0xF000;
    static final int FAILURE_1 = 0xF100;

    // Field offsets in Challenge, Reply and Success1.
    static final int HASH_LENGTH = 6;
    static final int HASH = 8;
    static final int VALID = 8;
    static final int GROUP = 9;
    static final int DH_LENGTH = 10;
    static final int SEQUENCE = 12;
    static final int VALUES = 16;

    // The layout of AUTH_Negotiate, and of each protocol descriptor in it.
    static final int SECURE_CHANNEL = 6;
    static final int DESCRIPTOR_COUNT = 7;
    static final int DESCRIPTORS = 8;
    static final int DESCRIPTOR_LENGTH = 64;
    static final int DH_HMAC_CHAP = 1;
    static final int HASH_COUNT = 2;
    static final int GROUP_COUNT = 3;
    static final int HASHES = 4;
    static final int GROUPS = 34;
    static final int MAX_IDS = 30;

    private static final int TRANSACTION = 4;
    private static final int REASON = 6;
    private static final int EXPLANATION = 7;
    private static final int FAILURE_LENGTH = 8;

    private final byte[] bytes;

    DhchapMessage(byte[] bytes) {
        this.bytes = bytes;
    }

    static DhchapMessage of(int kind, int transaction, int length) {
        return new DhchapMessage(new byte[length]).put(0, Short.BYTES, kind).put(TRANSACTION, Short.BYTES, transaction);
    }

    static byte[] failure(int kind, int transaction, AuthException reason) {
        return of(kind, transaction, FAILURE_LENGTH).put(REASON, 1, 1).put(EXPLANATION, 1, reason.explanation).bytes;
    }

    byte[] bytes() {
        return bytes;
    }

    DhchapMessage put(int at, int width, int value) {
        for (int i = 0; i < width; i++) {
            bytes[at + i] = (byte) (value >>> (i * Byte.SIZE));
        }
        return this;
    }

    DhchapMessage put(int at, byte[] value) {
        System.arraycopy(value, 0, bytes, at, value.length);
        return this;
    }

    byte[] slice(int at, int length) throws AuthException {
        if (at + length > bytes.length) {
            throw new AuthException(AuthException.INCORRECT_PAYLOAD, "the peer sent a truncated message");
        }
        return Arrays.copyOfRange(bytes, at, at + length);
    }

    int get(int at, int width) throws AuthException {
        return LittleEndian.get32(MemorySegment.ofArray(Arrays.copyOf(slice(at, width), Integer.BYTES)), 0);
    }

    int kind() throws AuthException {
        return get(0, Short.BYTES);
    }

    int transaction() throws AuthException {
        return get(TRANSACTION, Short.BYTES);
    }

    /**
     * Throws unless the message is of the expected kind and transaction. If it is the peer's AUTH_Failure, the
     * exception gives the peer's reason.
     */
    void expect(int expectedKind, int expectedTransaction) throws AuthException {
        if (kind() == FAILURE_1 || kind() == FAILURE_2) {
            throw new AuthException(
                    AuthException.BY_PEER,
                    switch (get(EXPLANATION, 1)) {
                        case AuthException.FAILED ->
                            "the peer rejected our secret, or has no secret of its own with which to authenticate";
                        case AuthException.HASH_NOT_USABLE -> "the peer cannot use the hash function";
                        case AuthException.GROUP_NOT_USABLE -> "the peer cannot use the Diffie-Hellman group";
                        default -> "the peer reported a failure with explanation code " + get(EXPLANATION, 1);
                    });
        } else if (kind() != expectedKind) {
            throw outOfOrder();
        } else if (transaction() != expectedTransaction) {
            throw new AuthException(
                    AuthException.INCORRECT_PAYLOAD, "the peer sent a message with the wrong transaction id");
        }
    }

    static AuthException outOfOrder() {
        return new AuthException(AuthException.INCORRECT_MESSAGE, "the peer sent its messages out of order");
    }

    /**
     * Returns one of the challenges and responses, each one digest long, that follow the header. The first has index 0.
     */
    byte[] value(DhchapHash hash, int index) throws AuthException {
        if (get(HASH_LENGTH, 1) != hash.length()) {
            throw new AuthException(
                    AuthException.INCORRECT_PAYLOAD, "the peer's hash length does not match the hash function");
        }
        return slice(VALUES + index * hash.length(), hash.length());
    }
}
