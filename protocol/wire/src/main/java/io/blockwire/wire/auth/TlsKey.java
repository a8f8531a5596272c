package io.blockwire.wire.auth;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.blockwire.wire.text.InputException;
import java.io.ByteArrayOutputStream;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.crypto.KDF;
import javax.crypto.spec.HKDFParameterSpec;
import org.jspecify.annotations.Nullable;

/**
 * A host's configured key for NVMe/TCP with TLS, in the {@code NVMeTLSkey-1:} interchange format that nvme-cli writes
 * (NVMe/TCP 1.1, "PSK Interchange Format" and "TLS PSK and PSK Identity Derivation"). Neither {@link #toString} nor any
 * error message reveals the key. Immutable.
 */
public final class TlsKey {
    /** The most keys that one host may have at a time. A change of key needs two. */
    public static final int MAX_PER_HOST = 4;

    static final String PREFIX = "NVMeTLSkey-1:";

    private static final Pattern FORM = Pattern.compile("(?i:" + PREFIX + ")0([0-2]):([A-Za-z0-9+/=]+):?");
    private static final int FINGERPRINT_BYTES = 4;

    /** The longest context of an HkdfLabel (RFC 8446, 7.1). */
    private static final int MAX_CONTEXT_BYTES = 255;

    private final TlsSuite suite;

    /** Whether the key is transformed with the host's NQN into a retained key. If not, it is the retained key. */
    private final boolean transformed;

    private final byte[] key;

    private TlsKey(TlsSuite suite, boolean transformed, byte[] key) {
        this.suite = suite;
        this.transformed = transformed;
        this.key = key;
    }

    /** Makes a random key for the suite with that hash function. Throws if NVMe/TCP has no such suite. */
    public static TlsKey generate(DhchapHash hash) {
        TlsSuite suite = Stream.of(TlsSuite.values())
                .filter(each -> each.hash == hash)
                .findFirst()
                .orElseThrow(() -> new InputException("a TLS key's hash is sha256 or sha384"));
        return new TlsKey(suite, true, Crypto.random(hash.length()));
    }

    /** Parses one key. An error's message continues a sentence whose subject is the key. */
    public static TlsKey parse(String text) {
        if (text.strip().startsWith(Secret.KEY_PREFIX)) {
            throw new InputException(
                    "is not a TLS key, but a DH-HMAC-CHAP key; make one with `blockwire key generate tls`");
        }
        Matcher parts = FORM.matcher(text.strip());
        int length = parts.matches() ? KeyText.lengthOf(parts.group(2)) : -1;
        TlsSuite suite = Stream.of(TlsSuite.values())
                .filter(each -> each.hash.length() == length)
                .filter(each -> List.of(0, each.hash.id).contains(Integer.valueOf(parts.group(1))))
                .findFirst()
                .orElseThrow(() -> new InputException("is not a TLS key; make one with `blockwire key generate tls`"));
        return new TlsKey(suite, !parts.group(1).equals("0"), KeyText.decode(parts.group(2)));
    }

    /** Reads a key file, which has one key on each line that is not blank. */
    public static List<TlsKey> read(Path file) {
        return SecretFile.read(file, "TLS key file", TlsKey::parseLines);
    }

    /** Parses the text of a key file. An error's message continues a sentence whose subject is the file. */
    public static List<TlsKey> parseLines(String text) {
        List<String> lines = text.lines().toList();
        List<TlsKey> keys = new ArrayList<>();
        for (int i = 0; i < lines.size(); i++) {
            try {
                if (!lines.get(i).isBlank()) {
                    keys.add(parse(lines.get(i)));
                }
            } catch (InputException e) {
                throw new InputException("has a mistake: line " + (i + 1) + " " + e.getMessage());
            }
        }
        if (keys.isEmpty() || keys.size() > MAX_PER_HOST) {
            throw new InputException("has " + keys.size() + " keys, and must have 1 to " + MAX_PER_HOST);
        }
        return keys.stream().distinct().toList();
    }

    /** Returns the key in the interchange format, to store or send it. */
    public String reveal() {
        return KeyText.encode(PREFIX, transformed ? suite.hash.id : 0, key);
    }

    /** Returns the first eight hexadecimal digits of the SHA-256 of the key's line, newline included. */
    public String fingerprint() {
        byte[] digest = DhchapHash.SHA256.digest((reveal() + "\n").getBytes(UTF_8));
        return HexFormat.of().formatHex(digest, 0, FINGERPRINT_BYTES);
    }

    /** Returns the PSK of each derivation, in the order of {@link TlsPsk.Derivation}. */
    public List<TlsPsk> psksFor(String host, String subsystem) {
        List<TlsPsk> psks = new ArrayList<>();
        for (TlsPsk.Derivation derivation : TlsPsk.Derivation.values()) {
            byte[] retained = transformed ? expand(key, "HostNQN", host.getBytes(UTF_8), derivation) : key;
            String digest = derivation.hasDigest ? digest(retained, host, subsystem) : "";
            PskIdentity identity = new PskIdentity(suite, host, subsystem, digest);
            byte[] context =
                    derivation.hasDigest ? ("0" + suite.hash.id + " " + digest).getBytes(UTF_8) : identity.bytes();
            if (context.length <= MAX_CONTEXT_BYTES || !derivation.hasRfcLabels) {
                psks.add(new TlsPsk(this, derivation, identity, expand(retained, "nvme-tls-psk", context, derivation)));
            }
        }
        return psks;
    }

    /**
     * Returns the PSKs that have this identity. There are two if the identity does not tell the derivation: in version
     * 0, and for a key that is not transformed.
     */
    public List<TlsPsk> psksFor(PskIdentity identity) {
        return psksFor(identity.host(), identity.subsystem()).stream()
                .filter(psk -> psk.identity().equals(identity))
                .toList();
    }

    private String digest(byte[] retained, String host, String subsystem) {
        byte[] names = (host + " " + subsystem + " NVMe-over-Fabrics").getBytes(UTF_8);
        return Base64.getEncoder().encodeToString(suite.hash.hmac(retained, names));
    }

    /** Returns HKDF-Expand-Label(HKDF-Extract(0, input), label, context), of the input's length. */
    private byte[] expand(byte[] input, String label, byte[] context, TlsPsk.Derivation derivation) {
        byte[] fullLabel = ("tls13 " + label).getBytes(UTF_8);
        boolean rfc = derivation.hasRfcLabels;
        ByteArrayOutputStream info = new ByteArrayOutputStream();
        info.writeBytes(
                rfc
                        ? new byte[] {0, (byte) input.length, (byte) fullLabel.length}
                        : new byte[] {(byte) input.length, 0});
        info.writeBytes(fullLabel);
        if (rfc) {
            info.write(context.length);
        }
        info.writeBytes(context);
        return Crypto.call(() -> KDF.getInstance("HKDF-" + suite.hash.name())
                .deriveData(HKDFParameterSpec.ofExtract().addIKM(input).thenExpand(info.toByteArray(), input.length)));
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof TlsKey that && transformed == that.transformed && MessageDigest.isEqual(key, that.key);
    }

    @Override
    public int hashCode() {
        return Arrays.hashCode(key);
    }

    @Override
    public String toString() {
        return "a TLS key";
    }
}
