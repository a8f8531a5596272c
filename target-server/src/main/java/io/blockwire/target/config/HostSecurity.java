package io.blockwire.target.config;

import io.blockwire.wire.auth.Credentials;
import io.blockwire.wire.auth.TlsKey;
import io.blockwire.wire.text.Address;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.Network;
import java.net.InetAddress;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a host must show, beyond its name, to be admitted. Immutable.
 *
 * @param credentials the secrets of DH-HMAC-CHAP or CHAP, or null if the host need not authenticate
 * @param tlsKeys the keys of which the host must use one, or none if it connects in plain text
 * @param plainText the transports on which the host is admitted without TLS although it has keys
 * @param networks the networks from which the host may connect, or none for all
 */
public record HostSecurity(
        @Nullable Credentials credentials,
        List<TlsKey> tlsKeys,
        Set<Address.Scheme> plainText,
        List<Network> networks) {
    public static final HostSecurity NONE = new HostSecurity(null, List.of(), Set.of(), List.of());

    /** The parts of a host's security, each of which either the configuration or the API may set. */
    public enum Part {
        SECRET("secret"),
        TLS_KEY("TLS key"),
        ADDRESSES("list of addresses");

        private final String noun;

        Part(String noun) {
            this.noun = noun;
        }

        @Override
        public String toString() {
            return noun;
        }
    }

    public HostSecurity {
        InputException.checkRange("the number of TLS keys", tlsKeys.size(), 0, TlsKey.MAX_PER_HOST);
        InputException.checkRange("the number of addresses", networks.size(), 0, Limits.HOST_NETWORKS);
        tlsKeys = tlsKeys.stream().distinct().toList();
        plainText = tlsKeys.isEmpty() ? Set.of() : Set.copyOf(plainText);
        networks = networks.stream().distinct().toList();
    }

    /**
     * Returns a host's security on an export, or in discovery if {@code export} is null. Each part that the
     * configuration has comes before the part that a managed volume has.
     */
    public static HostSecurity of(String host, Map<String, HostSettings> configured, @Nullable Export export) {
        HostSettings settings = configured.get(host);
        HostSecurity first = settings == null ? NONE : settings.security();
        HostSecurity second = export == null ? null : export.security().get(host);
        return second == null ? first : first.orElse(second);
    }

    /** Parses a transport for {@link #plainText}. */
    public static Address.Scheme parsePlainTextScheme(String text) {
        Address.Scheme scheme = Address.Scheme.parse(text);
        if (!scheme.hasAuthentication()) {
            throw new InputException(
                    scheme + " has no authentication, so it never admits a host that has a TLS key; leave it out");
        }
        return scheme;
    }

    /** Returns this security, with the parts that it lacks taken from {@code other}. */
    public HostSecurity orElse(HostSecurity other) {
        HostSecurity tls = tlsKeys.isEmpty() ? other : this;
        return new HostSecurity(
                credentials == null ? other.credentials : credentials,
                tls.tlsKeys,
                tls.plainText,
                networks.isEmpty() ? other.networks : networks);
    }

    /** Returns the parts that are set. */
    public Set<Part> parts() {
        return Stream.of(Part.values())
                .filter(part -> switch (part) {
                    case SECRET -> credentials != null;
                    case TLS_KEY -> !tlsKeys.isEmpty();
                    case ADDRESSES -> !networks.isEmpty();
                })
                .collect(Collectors.toCollection(() -> EnumSet.noneOf(Part.class)));
    }

    /** Returns the parts in which the two differ. */
    public Set<Part> differencesFrom(HostSecurity other) {
        return Stream.of(Part.values())
                .filter(part -> switch (part) {
                    case SECRET -> !Objects.equals(credentials, other.credentials);
                    case TLS_KEY -> !tlsKeys.equals(other.tlsKeys) || !plainText.equals(other.plainText);
                    case ADDRESSES -> !networks.equals(other.networks);
                })
                .collect(Collectors.toCollection(() -> EnumSet.noneOf(Part.class)));
    }

    public boolean allowsAddress(InetAddress address) {
        return networks.isEmpty() || networks.stream().anyMatch(network -> network.contains(address));
    }

    /** Returns whether the host has a secret or a TLS key, and so is never admitted by its name alone. */
    public boolean mustAuthenticate() {
        return credentials != null || !tlsKeys.isEmpty();
    }

    public boolean allowsPlainText(Address.Scheme scheme) {
        return tlsKeys.isEmpty() || plainText.contains(scheme);
    }

    /** Returns the names of {@link #plainText}, in a fixed order. */
    public List<String> plainTextNames() {
        return plainText.stream().sorted().map(Address.Scheme::toString).toList();
    }

    public List<String> networkNames() {
        return networks.stream().map(Network::toString).toList();
    }

    public List<String> tlsFingerprints() {
        return tlsKeys.stream().map(TlsKey::fingerprint).toList();
    }
}
