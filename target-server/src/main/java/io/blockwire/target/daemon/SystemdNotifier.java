package io.blockwire.target.daemon;

import io.blockwire.wire.text.SafeText;
import java.io.IOException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The sender of the readiness notification to systemd. It runs {@code systemd-notify}, because the JDK has no Unix
 * domain datagram sockets. Stateless.
 */
final class SystemdNotifier {
    private static final Logger LOG = LoggerFactory.getLogger(SystemdNotifier.class);

    private SystemdNotifier() {}

    static void notifyReady() {
        if (System.getenv("NOTIFY_SOCKET") != null) {
            try {
                Process _ = new ProcessBuilder("systemd-notify", "--ready")
                        .inheritIO()
                        .start();
            } catch (IOException e) {
                LOG.warn("cannot tell systemd that the daemon is ready: {}", SafeText.printable(e.getMessage()));
            }
        }
    }
}
