package io.blockwire.target.config;

/** Whether an NVMe/TCP listener takes connections in plain text beside those with TLS. */
public enum TlsMode {
    /** Hosts with a TLS key use TLS, and other hosts use plain text. Listeners of other transports have this mode. */
    OPTIONAL,
    /** Every connection must begin with a TLS handshake, those for discovery included. */
    REQUIRED
}
