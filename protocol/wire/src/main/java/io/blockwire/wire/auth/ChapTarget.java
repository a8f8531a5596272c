package io.blockwire.wire.auth;

import java.security.MessageDigest;
import java.util.Arrays;
import java.util.Base64;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The target's side of CHAP in one iSCSI login (RFC 7143, 12.1.3), one-way or mutual. A host is identified by its IQN,
 * so its CHAP name (CHAP_N) is ignored. Not thread-safe: it runs on the target's conductor (control-plane) thread.
 */
public final class ChapTarget {
    /** The prefix of every CHAP login key. */
    public static final String PREFIX = "CHAP_";

    private static final String TARGET_NAME = "blockwire";
    private static final String ALGORITHM = "CHAP_A";
    private static final String IDENTIFIER = "CHAP_I";
    private static final String CHALLENGE = "CHAP_C";
    private static final String NAME = "CHAP_N";
    private static final String RESPONSE = "CHAP_R";
    private static final int MAX_VALUE_BYTES = 1024;

    /** The supported values of CHAP_A, strongest first. */
    private static final List<Algorithm> ALGORITHMS = List.of(
            new Algorithm("8", "SHA3-256", 32),
            new Algorithm("7", "SHA-256", 32),
            new Algorithm("6", "SHA-1", 20),
            new Algorithm("5", "MD5", 16));

    private final Credentials credentials;
    private final byte[] identifier = Crypto.random(1);
    private @Nullable Algorithm algorithm;
    private byte[] challenge = {};
    private boolean succeeded;

    private record Algorithm(String number, String name, int length) {}

    public ChapTarget(Credentials credentials) {
        this.credentials = credentials;
    }

    public boolean hasSucceeded() {
        return succeeded;
    }

    /** Processes the CHAP keys of a Login Request, and returns the CHAP keys for the Login Response. */
    public Map<String, String> answer(Map<String, String> keys) throws AuthException {
        Map<String, String> reply = new LinkedHashMap<>();
        if (algorithm == null && keys.keySet().equals(Set.of(ALGORITHM))) {
            List<String> offered = List.of(required(keys, ALGORITHM).split(",", -1));
            algorithm = ALGORITHMS.stream()
                    .filter(each -> offered.contains(each.number))
                    .findFirst()
                    .orElseThrow(() -> new AuthException(
                            AuthException.HASH_NOT_USABLE, "the host offers no supported CHAP algorithm"));
            challenge = Crypto.random(algorithm.length);
            reply.put(ALGORITHM, algorithm.number);
            reply.put(IDENTIFIER, Integer.toString(identifier[0] & 0xFF));
            reply.put(CHALLENGE, hex(challenge));
        } else if (algorithm != null && !succeeded && keys.containsKey(NAME) && !keys.containsKey(ALGORITHM)) {
            verify(keys, algorithm.name, reply);
            succeeded = true;
        } else {
            throw DhchapMessage.outOfOrder();
        }
        return reply;
    }

    /** Checks the host's response. If the host sent a challenge of its own, adds the target's response to the reply. */
    private void verify(Map<String, String> keys, String hash, Map<String, String> reply) throws AuthException {
        byte[] expected = Crypto.digest(hash, identifier, credentials.host().password(), challenge);
        if (!MessageDigest.isEqual(expected, binary(keys, RESPONSE))) {
            throw AuthException.wrongSecret();
        } else if (!keys.containsKey(IDENTIFIER) && !keys.containsKey(CHALLENGE)) {
            return;
        }
        Secret targetSecret = credentials.target();
        byte[] hostChallenge = binary(keys, CHALLENGE);
        String number = required(keys, IDENTIFIER);
        int id = number.matches("\\d{1,3}")
                ? Integer.parseInt(number)
                : number.matches("0[xX]\\p{XDigit}{1,2}") ? Integer.decode(number) : -1;
        if (id < 0 || id > 0xFF) {
            throw malformed(IDENTIFIER);
        } else if (targetSecret == null || Arrays.equals(hostChallenge, challenge)) {
            throw targetSecret == null ? AuthException.noTargetSecret() : AuthException.reflectedChallenge();
        }
        reply.put(NAME, TARGET_NAME);
        reply.put(RESPONSE, hex(Crypto.digest(hash, new byte[] {(byte) id}, targetSecret.password(), hostChallenge)));
    }

    private static String required(Map<String, String> keys, String key) throws AuthException {
        return Optional.ofNullable(keys.get(key)).orElseThrow(() -> malformed(key));
    }

    /** Decodes a login key's binary value, which is hexadecimal after {@code 0x}, or base64 after {@code 0b}. */
    private static byte[] binary(Map<String, String> keys, String key) throws AuthException {
        String value = required(keys, key);
        String digits = value.substring(Math.min(2, value.length()));
        try {
            byte[] bytes = value.regionMatches(true, 0, "0x", 0, 2)
                    ? HexFormat.of().parseHex("0".repeat(digits.length() % 2) + digits)
                    : value.regionMatches(true, 0, "0b", 0, 2)
                            ? Base64.getDecoder().decode(digits)
                            : new byte[0];
            if (bytes.length == 0 || bytes.length > MAX_VALUE_BYTES) {
                throw malformed(key);
            }
            return bytes;
        } catch (IllegalArgumentException e) {
            throw malformed(key);
        }
    }

    private static AuthException malformed(String key) {
        return new AuthException(AuthException.INCORRECT_PAYLOAD, "the host's " + key + " is missing or malformed");
    }

    private static String hex(byte[] bytes) {
        return "0x" + HexFormat.of().formatHex(bytes);
    }
}
