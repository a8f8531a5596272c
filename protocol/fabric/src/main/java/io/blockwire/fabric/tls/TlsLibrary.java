package io.blockwire.fabric.tls;

import io.blockwire.fabric.FabricException;

/** Loads libssl, which happens only when a TLS key is in use. Thread-safe. */
public final class TlsLibrary {
    private TlsLibrary() {}

    /** Loads and initialises libssl, unless that has been done. Throws a one-line error if the library is missing. */
    public static void load() {
        try {
            Libssl.initialise();
        } catch (LinkageError e) {
            throw new FabricException("TLS needs libssl.so.3, which cannot be loaded; install OpenSSL 3 (libssl3 on"
                    + " Debian, openssl-libs on Red Hat), and restart");
        }
    }
}
