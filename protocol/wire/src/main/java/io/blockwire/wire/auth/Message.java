package io.blockwire.wire.auth;

import io.blockwire.wire.Le;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;

/**
 * A message of NVMe's in-band authentication. All begin alike.
 *
 * <pre>
 * 0 type | 1 id | 4 transaction | 6 ...
 * </pre>
 *
 * Challenge, Reply and Success1 go on with
 *
 * <pre>
 * 6 hash length | 8 hash, or whether a value is valid | 9 group | 10 DH length | 12 sequence | 16 values
 * </pre>
 */
final class Message {
    /** Type and id, as a little-endian word. */
    static final int NEGOTIATE = 0x0000;

    static final int CHALLENGE = 0x0101;
    static final int REPLY = 0x0201;
    static final int SUCCESS_1 = 0x0301;
    static final int SUCCESS_2 = 0x0401;
    static final int FAILURE_2 = 0xF000;
    static final int FAILURE_1 = 0xF100;

    static final int HASH_LENGTH = 6;
    static final int HASH = 8;
    static final int VALID = 8;
    static final int GROUP = 9;
    static final int DH_LENGTH = 10;
    static final int SEQUENCE = 12;
    static final int VALUES = 16;

    // Of a Negotiate, and of each of its descriptors.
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

    Message(byte[] bytes) {
        this.bytes = bytes;
    }

    static Message of(int kind, int transaction, int length) {
        return new Message(new byte[length]).put(0, Short.BYTES, kind).put(TRANSACTION, Short.BYTES, transaction);
    }

    static byte[] failure(int kind, int transaction, Rejection why) {
        return of(kind, transaction, FAILURE_LENGTH).put(REASON, 1, 1).put(EXPLANATION, 1, why.explanation).bytes;
    }

    byte[] bytes() {
        return bytes;
    }

    Message put(int at, int width, int value) {
        for (int i = 0; i < width; i++) {
            bytes[at + i] = (byte) (value >>> (i * Byte.SIZE));
        }
        return this;
    }

    Message put(int at, byte[] value) {
        System.arraycopy(value, 0, bytes, at, value.length);
        return this;
    }

    byte[] slice(int at, int length) throws Rejection {
        if (at + length > bytes.length) {
            throw new Rejection(Rejection.INCORRECT_PAYLOAD, "it sent a message that is cut short");
        }
        return Arrays.copyOfRange(bytes, at, at + length);
    }

    int get(int at, int width) throws Rejection {
        return Le.get32(MemorySegment.ofArray(Arrays.copyOf(slice(at, width), Integer.BYTES)), 0);
    }

    int kind() throws Rejection {
        return get(0, Short.BYTES);
    }

    int transaction() throws Rejection {
        return get(TRANSACTION, Short.BYTES);
    }

    void expect(int expectedKind, int expectedTransaction) throws Rejection {
        if (kind() == FAILURE_1 || kind() == FAILURE_2) {
            throw new Rejection(
                    Rejection.BY_PEER,
                    switch (get(EXPLANATION, 1)) {
                        case Rejection.FAILED -> "it does not accept our secret, or has none of its own for us";
                        case Rejection.HASH_NOT_USABLE -> "it cannot use the hash function";
                        case Rejection.GROUP_NOT_USABLE -> "it cannot use the Diffie-Hellman group";
                        default -> "it gave up, with explanation " + get(EXPLANATION, 1);
                    });
        } else if (kind() != expectedKind) {
            throw outOfOrder();
        } else if (transaction() != expectedTransaction) {
            throw new Rejection(Rejection.INCORRECT_PAYLOAD, "it sent a message of another transaction");
        }
    }

    static Rejection outOfOrder() {
        return new Rejection(Rejection.INCORRECT_MESSAGE, "its messages are out of order");
    }

    /** The value that comes after {@code index} others. */
    byte[] value(Hash hash, int index) throws Rejection {
        if (get(HASH_LENGTH, 1) != hash.length()) {
            throw new Rejection(Rejection.INCORRECT_PAYLOAD, "its values are not as long as the hash function's");
        }
        return slice(VALUES + index * hash.length(), hash.length());
    }
}
