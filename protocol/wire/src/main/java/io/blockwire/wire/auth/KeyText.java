package io.blockwire.wire.auth;

import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.text.InputException;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.Base64;
import java.util.Locale;
import java.util.zip.CRC32;

/**
 * The text form that NVMe's DH-HMAC-CHAP keys and TLS keys share: {@code PREFIX:hh:BASE64:}. {@code hh} names the hash
 * function that transforms the key, and the base64 holds the key and its CRC-32. Stateless.
 */
final class KeyText {
    private KeyText() {}

    static String encode(String prefix, int hashId, byte[] key) {
        byte[] checked = Arrays.copyOf(key, key.length + Integer.BYTES);
        LittleEndian.put32(MemorySegment.ofArray(checked), key.length, crcOf(key));
        return String.format(
                Locale.ROOT, "%s%02d:%s:", prefix, hashId, Base64.getEncoder().encodeToString(checked));
    }

    /** Returns the length of the key in a base64 field, or a negative number if the field is malformed. */
    static int lengthOf(String base64) {
        try {
            return Base64.getDecoder().decode(base64).length - Integer.BYTES;
        } catch (IllegalArgumentException e) {
            return -1;
        }
    }

    /** Returns the key in a base64 field that has a valid {@link #lengthOf length}. Throws if its CRC-32 is wrong. */
    static byte[] decode(String base64) {
        byte[] checked = Base64.getDecoder().decode(base64);
        byte[] key = Arrays.copyOf(checked, checked.length - Integer.BYTES);
        if (crcOf(key) != LittleEndian.get32(MemorySegment.ofArray(checked), key.length)) {
            throw new InputException("does not match its checksum; copy it again");
        }
        return key;
    }

    private static int crcOf(byte[] key) {
        CRC32 crc = new CRC32();
        crc.update(key);
        return (int) crc.getValue();
    }
}
