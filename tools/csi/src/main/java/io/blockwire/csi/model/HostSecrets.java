package io.blockwire.csi.model;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.blockwire.wire.auth.Secret;
import io.blockwire.wire.auth.TlsKey;
import io.blockwire.wire.text.InputException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The contents of the Kubernetes Secret that a StorageClass names. A component is null if the Secret lacks it. {@code
 * toString} reveals none. Immutable.
 *
 * @param host the DH-HMAC-CHAP key with which a node authenticates
 * @param target the one with which the target authenticates to the node
 */
public record HostSecrets(
        @Nullable Secret host,
        @Nullable Secret target,
        @Nullable TlsKey tls) {
    private static final String HOST = "hostSecret";
    private static final String TARGET = "targetSecret";
    private static final String TLS = "tlsKey";

    public static HostSecrets parse(Map<String, String> secrets) {
        Parameters values = new Parameters(secrets, "the Secret", List.of(HOST, TARGET, TLS));
        HostSecrets parsed = new HostSecrets(
                values.get(HOST, text -> described(() -> dhchapKey(text))).orElse(null),
                values.get(TARGET, text -> described(() -> dhchapKey(text))).orElse(null),
                values.get(TLS, text -> described(() -> TlsKey.parse(text))).orElse(null));
        if (parsed.host == null && parsed.target != null) {
            throw new InputException("the Secret has a " + TARGET + ", which needs a " + HOST);
        }
        return parsed;
    }

    private static Secret dhchapKey(String text) {
        Secret secret = Secret.of(text.getBytes(UTF_8));
        secret.checkKey();
        return secret;
    }

    /** Gives a key parser's message the subject that it lacks. */
    private static <T> T described(Supplier<T> parser) {
        try {
            return parser.get();
        } catch (InputException e) {
            throw new InputException("the value " + e.getMessage());
        }
    }

    /** Returns the keys that the Secret has. */
    public Set<String> keys() {
        return Stream.of(host == null ? "" : HOST, target == null ? "" : TARGET, tls == null ? "" : TLS)
                .filter(key -> !key.isEmpty())
                .collect(Collectors.toCollection(TreeSet::new));
    }
}
