package io.blockwire.target.config;

import io.blockwire.wire.text.Address;
import java.util.List;

/**
 * The configuration of one listener. Immutable.
 *
 * @param state the ANA or ALUA state that hosts see for paths through this listener
 * @param domain the name of the listener's trust domain: a group of listeners with its own buffer pools and RDMA PDs
 */
public record ListenerConfig(Address address, PathState state, String domain, TlsMode tls) {
    public static final String DEFAULT_DOMAIN = "default";

    public ListenerConfig(Address address, PathState state) {
        this(address, state, DEFAULT_DOMAIN, TlsMode.OPTIONAL);
    }

    /** Returns a listener for each distinct address, with the optimized path state and the default trust domain. */
    public static List<ListenerConfig> of(List<Address> addresses) {
        return addresses.stream()
                .distinct()
                .map(address -> new ListenerConfig(address, PathState.OPTIMIZED))
                .toList();
    }
}
