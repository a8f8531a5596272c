package io.blockwire.target.daemon;

import io.blockwire.wire.text.SafeText;
import java.io.IOException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The readiness notice. The JDK has no datagram sockets in the file system, so systemd's own tool sends it. */
final class Systemd {
    private static final Logger LOG = LoggerFactory.getLogger(Systemd.class);

    private Systemd() {}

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
