package io.blockwire.initiator;

import io.blockwire.fabric.provider.ProviderKind;
import io.blockwire.initiator.core.Host;
import io.blockwire.initiator.core.HostOptions;
import io.blockwire.wire.text.InputException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * An NVMe host: a name and settings, under which devices are opened. Any thread may use it.
 *
 * <p>An address is {@code nvme+tcp://HOST[:PORT]} or {@code nvme+rdma://HOST[:PORT]}. A URI is
 * {@code ADDRESS[/NQN[/NSID]]}, where a part may be left out if the target offers one choice.
 */
public sealed interface Initiator extends AutoCloseable permits Host {
    /** {@return a builder with the default settings} */
    static Builder builder() {
        return new Builder();
    }

    /** {@return the name that targets know this host by} */
    String hostNqn();

    /**
     * Opens a namespace. It needs one of the paths to work now, and goes on trying the others.
     *
     * @param uris one for each path to the namespace; one string may also hold several, with commas between them
     * @return the device, which the caller closes
     * @throws DeviceException if no path works, or if they lead to different namespaces
     * @throws IllegalArgumentException if a URI is malformed, or leaves out a part that has several choices
     */
    BlockDevice open(String... uris) throws DeviceException;

    /**
     * Asks a target what it offers to this host.
     *
     * @param address of any of its listeners
     * @return a URI, without a namespace, for each subsystem on each listener
     * @throws DeviceException if the target cannot be asked
     */
    List<String> discover(String address) throws DeviceException;

    /**
     * Lists a subsystem's namespaces.
     *
     * @param uri of the subsystem, or of one namespace
     * @return those that this library can use, in rising order
     * @throws DeviceException if the target cannot be asked
     */
    List<NamespaceInfo> namespaces(String uri) throws DeviceException;

    /** Closes the devices that are still open. */
    @Override
    void close();

    /** The settings of an {@link Initiator}. */
    final class Builder {
        private HostOptions options = HostOptions.defaults();
        private ProviderKind provider = ProviderKind.VERBS;

        /** 0 to follow the timeout. */
        private int keepAliveMs;

        private @Nullable Path secretFile;
        private @Nullable Path targetSecretFile;

        private Builder() {}

        /**
         * Sets who to connect as. The default is derived from this machine's id, and is the same on every run.
         * Reservations belong to this name.
         *
         * @param nqn such as {@code nqn.2026-12.com.example:web1}
         * @return this
         */
        public Builder hostNqn(String nqn) {
            options = options.withNqn(nqn);
            return this;
        }

        /**
         * Sets how long one operation may take, reconnects and retries included. The default is a minute. A path that
         * leaves a command unanswered for half of it counts as lost.
         *
         * @param timeout from 10 ms to a day
         * @return this
         */
        public Builder timeout(Duration timeout) {
            options = options.withTimeout(milliseconds(timeout));
            return this;
        }

        /**
         * Sets how long either end waits to hear from the other. The default is a sixth of the {@link #timeout}, from 1
         * to 10 s. When a path falls silent with writes on it, writes wait twice as long before they take another, so
         * that the old ones cannot land late.
         *
         * @param timeout from 10 ms to a day
         * @return this
         */
        public Builder keepAlive(Duration timeout) {
            keepAliveMs = milliseconds(timeout);
            return this;
        }

        /**
         * Sets which CRC32C digests to insist on over TCP. The default is none.
         *
         * @param header whether to protect PDU headers
         * @param data whether to protect data
         * @return this
         */
        public Builder digests(boolean header, boolean data) {
            options = options.withDigests(header, data);
            return this;
        }

        /**
         * Sets what carries {@code nvme+rdma}. The default is libibverbs.
         *
         * @param soft whether to speak iWARP over TCP in Java instead, which needs no adapter
         * @return this
         */
        public Builder softRdma(boolean soft) {
            provider = soft ? ProviderKind.SOFT : ProviderKind.VERBS;
            return this;
        }

        /**
         * Sets the secret that this host proves itself with, by DH-HMAC-CHAP, when a target asks. When the file
         * changes, open devices authenticate again within seconds.
         *
         * @param file has a key as {@code nvme gen-dhchap-key} writes it
         * @return this
         */
        public Builder secretFile(Path file) {
            secretFile = file;
            return this;
        }

        /**
         * Has every target prove that it knows a second secret. It needs a {@link #secretFile} too.
         *
         * @param file has a key as {@code nvme gen-dhchap-key} writes it
         * @return this
         */
        public Builder targetSecretFile(Path file) {
            targetSecretFile = file;
            return this;
        }

        private static int milliseconds(Duration time) {
            InputException.checkRange("a timeout in milliseconds", time.toMillis(), 10, TimeUnit.DAYS.toMillis(1));
            return (int) time.toMillis();
        }

        /**
         * Makes the initiator.
         *
         * @return it, which the caller closes
         * @throws IllegalArgumentException if a secret file cannot be read, or has no key
         */
        public Initiator build() {
            return new Host(
                    (keepAliveMs == 0 ? options : options.withTimes(keepAliveMs, options.timeoutMs()))
                            .withSecrets(secretFile, targetSecretFile),
                    provider::open,
                    true);
        }
    }
}
