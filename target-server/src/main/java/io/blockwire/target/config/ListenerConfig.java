package io.blockwire.target.config;

import io.blockwire.wire.text.Address;
import java.util.List;

/**
 * An address to listen on, as it was configured.
 *
 * @param domain the trust domain whose pool and PDs its hosts use
 */
public record ListenerConfig(Address address, PathState state, String domain) {
    public static final String DEFAULT_DOMAIN = "default";

    public ListenerConfig(Address address, PathState state) {
        this(address, state, DEFAULT_DOMAIN);
    }

    public static List<ListenerConfig> of(List<Address> addresses) {
        return addresses.stream()
                .distinct()
                .map(address -> new ListenerConfig(address, PathState.OPTIMIZED))
                .toList();
    }
}
