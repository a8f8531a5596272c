package io.blockwire.wire.auth;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.blockwire.wire.nvme.Nqn;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The identity of a retained TLS key, which a host sends in the clear in its ClientHello (NVMe/TCP 1.1, "TLS PSK and
 * PSK Identity Derivation"). Immutable.
 *
 * <pre>
 *  version 0   NVMe0R&lt;hash&gt; HOSTNQN SUBNQN
 *  version 1   NVMe1R&lt;hash&gt; HOSTNQN SUBNQN DIGEST
 * </pre>
 *
 * @param digest the base64 digest of the key, or empty in version 0
 */
public record PskIdentity(TlsSuite suite, String host, String subsystem, String digest) {
    /** The most identities of one ClientHello that are looked at. Known hosts offer one. */
    private static final int MAX_OFFERS = 8;

    /** Two NQNs of 223 bytes, a digest of 64, and the rest. */
    private static final int MAX_BYTES = 521;

    private static final Pattern VERSION_0 = Pattern.compile("NVMe0R0([12]) (nqn\\..*?) (nqn\\..*)()");
    private static final Pattern VERSION_1 = Pattern.compile("NVMe1R0([12]) (nqn\\..*?) (nqn\\..*) ([A-Za-z0-9+/=]+)");

    /** Returns the identity, or empty if the bytes are not the identity of a retained NVMe key. */
    public static Optional<PskIdentity> parse(byte[] bytes) {
        String text = new String(bytes, UTF_8);
        Matcher parts = (text.startsWith("NVMe0") ? VERSION_0 : VERSION_1).matcher(text);
        if (bytes.length > MAX_BYTES
                || !parts.matches()
                || !Nqn.isValid(parts.group(2))
                || !Nqn.isValid(parts.group(3))) {
            return Optional.empty();
        }
        TlsSuite suite = parts.group(1).equals("1") ? TlsSuite.TLS_AES_128_GCM_SHA256 : TlsSuite.TLS_AES_256_GCM_SHA384;
        return Optional.of(new PskIdentity(suite, parts.group(2), parts.group(3), parts.group(4)));
    }

    /**
     * Returns the NVMe identities in the body of a ClientHello's {@code pre_shared_key} extension (RFC 8446, 4.2.11),
     * or none if that is malformed.
     */
    public static List<PskIdentity> offeredIn(byte[] extension) {
        List<PskIdentity> offered = new ArrayList<>();
        try {
            ByteBuffer list = ByteBuffer.wrap(vector(ByteBuffer.wrap(extension)));
            for (int i = 0; i < MAX_OFFERS && list.hasRemaining(); i++) {
                parse(vector(list)).ifPresent(offered::add);
                int _ = list.getInt(); // the ticket's age
            }
            return offered;
        } catch (BufferUnderflowException e) {
            return List.of();
        }
    }

    /** Reads a length of 16 bits, and that many bytes. */
    private static byte[] vector(ByteBuffer input) {
        byte[] bytes = new byte[Short.toUnsignedInt(input.getShort())];
        input.get(bytes);
        return bytes;
    }

    public byte[] bytes() {
        return toString().getBytes(UTF_8);
    }

    @Override
    public String toString() {
        String names = "R0" + suite.hash.id + " " + host + " " + subsystem;
        return digest.isEmpty() ? "NVMe0" + names : "NVMe1" + names + " " + digest;
    }
}
