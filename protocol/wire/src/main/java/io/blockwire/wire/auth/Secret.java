package io.blockwire.wire.auth;

import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.SafeText;
import java.io.IOException;
import java.io.InputStream;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.util.Arrays;
import java.util.Base64;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import java.util.zip.CRC32;
import org.jspecify.annotations.Nullable;

/**
 * The contents of a secret file: a CHAP password, or a DH-HMAC-CHAP key in the {@code DHHC-1:} representation that
 * nvme-cli writes. Neither {@link #toString} nor any error message reveals the secret. Immutable.
 */
public final class Secret {
    private static final String KEY_PREFIX = "DHHC-1:";
    private static final Pattern KEY = Pattern.compile(KEY_PREFIX + "0([0-3]):([A-Za-z0-9+/=]+):?");
    private static final int MAX_FILE_BYTES = 1024;
    /** The minimum length of a secret: RFC 7143, 9.2.1 requires 96 bits on a connection that is not encrypted. */
    private static final int MIN_PASSWORD_BYTES = 12;

    private final byte[] text;

    private Secret(byte[] text) {
        this.text = text;
    }

    /**
     * Parses the path of a secret file. Throws an {@link InputException} if the user gave the secret itself instead.
     */
    public static Path parsePath(String name) {
        if (name.toUpperCase(Locale.ROOT).contains(KEY_PREFIX)) {
            throw new InputException("that is a secret; put it in a file, and name the file");
        }
        try {
            return Path.of(name);
        } catch (InvalidPathException e) {
            throw new InputException("that is not a path: " + e.getReason());
        }
    }

    /**
     * Reads a secret file. With {@code forNvme} the file must hold a DH-HMAC-CHAP key; otherwise a CHAP password will
     * do.
     */
    public static Secret read(Path file, boolean forNvme) {
        String name = SafeText.quoted(parsePath(file.toString()).toString());
        if (!forNvme && Files.notExists(file)) {
            throw new InputException("no such file exists; its name is not shown, in case it is the password itself");
        } else if (!Files.isRegularFile(file)) {
            throw new InputException(
                    "the secret file " + name + (Files.notExists(file) ? " does not exist" : " cannot be read"));
        }
        try (InputStream in = Files.newInputStream(file)) {
            Secret secret = of(in.readNBytes(MAX_FILE_BYTES + 1));
            if (forNvme) {
                secret.checkKey();
            }
            return secret;
        } catch (IOException e) {
            throw new InputException("the secret file " + name + " cannot be read; check its permissions");
        } catch (InputException e) {
            throw new InputException("the secret in " + name + " " + e.getMessage());
        }
    }

    /**
     * Parses the bytes of a secret file, in UTF-8 or UTF-16. A byte order mark and surrounding white space are ignored.
     */
    public static Secret of(byte[] fileBytes) {
        String line = decode(fileBytes).strip();
        byte[] bytes = line.getBytes(UTF_8);
        if (fileBytes.length > MAX_FILE_BYTES || line.chars().anyMatch(c -> Character.isISOControl(c) || c == 0xFFFD)) {
            throw new InputException("is not one short line of text");
        } else if (bytes.length < MIN_PASSWORD_BYTES) {
            throw new InputException("is shorter than " + MIN_PASSWORD_BYTES + " bytes");
        }
        return new Secret(bytes);
    }

    /**
     * Decodes UTF-16 if the bytes start with a UTF-16 byte order mark, and otherwise UTF-8. The JDK has no single call
     * for this, and a third-party library here would become a dependency of every user of the initiator.
     */
    private static String decode(byte[] bytes) {
        int mark = bytes.length < 2 ? 0 : ByteBuffer.wrap(bytes).getChar();
        return new String(bytes, mark == 0xFEFF || mark == 0xFFFE ? UTF_16 : UTF_8).replace("\uFEFF", "");
    }

    /** Returns the secret as it was written, to store or send it. */
    public String reveal() {
        return new String(text, UTF_8);
    }

    /** Throws an {@link InputException} unless this is a DH-HMAC-CHAP key. */
    public void checkKey() {
        byte[] _ = keyFor("");
    }

    byte[] password() {
        return text.clone();
    }

    /**
     * Returns the DH-HMAC-CHAP key for the host or subsystem {@code nqn}. If the secret's prefix names a hash function,
     * the key is transformed with that function and the NQN.
     */
    byte[] keyFor(String nqn) {
        Matcher parts = KEY.matcher(new String(text, UTF_8));
        byte[] decoded = parts.matches() ? base64(parts.group(2)) : new byte[0];
        int length = decoded.length - Integer.BYTES;
        if (Stream.of(DhchapHash.values()).noneMatch(hash -> hash.length() == length)) {
            throw new InputException("is not a key for NVMe; make one with `nvme gen-dhchap-key`");
        }
        CRC32 crc = new CRC32();
        crc.update(decoded, 0, length);
        if ((int) crc.getValue() != LittleEndian.get32(MemorySegment.ofArray(decoded), length)) {
            throw new InputException("does not match its checksum; copy it again");
        }
        byte[] key = Arrays.copyOf(decoded, length);
        return DhchapHash.of(Integer.parseInt(parts.group(1)))
                .map(hash -> hash.hmac(key, (nqn + "NVMe-over-Fabrics").getBytes(UTF_8)))
                .orElse(key);
    }

    private static byte[] base64(String encoded) {
        try {
            return Base64.getDecoder().decode(encoded);
        } catch (IllegalArgumentException e) {
            return new byte[0];
        }
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Secret secret && MessageDigest.isEqual(text, secret.text);
    }

    @Override
    public int hashCode() {
        return Arrays.hashCode(text);
    }

    @Override
    public String toString() {
        return "a secret";
    }
}
