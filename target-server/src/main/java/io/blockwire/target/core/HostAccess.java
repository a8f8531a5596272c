package io.blockwire.target.core;

import io.blockwire.target.catalog.ExportTable;
import io.blockwire.target.config.Export;
import io.blockwire.target.config.HostSecurity;
import io.blockwire.target.config.TlsMode;
import io.blockwire.target.telemetry.LruCounterRows;
import io.blockwire.wire.nvme.Nqn;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;

/**
 * Decides whether a host may attach an export through a port, by the same rules for every protocol, and records the
 * refusals. NVMe and SCSI each map a {@link Denial} to a status of their own. The conductor owns it.
 */
public final class HostAccess {
    /** Why a host may not attach an export that exists. */
    public enum Denial {
        HOST_NOT_ALLOWED("the host is not among the allowed hosts"),
        BROKEN_TABLE("the file with the host's [host.NAME] table has an error"),
        WRONG_LISTENER("the export is not served on this listener"),
        WRONG_ADDRESS("the host may not connect from that address"),
        HOST_NEEDS_AUTHENTICATION("the host has a secret or a TLS key, and SRP has no authentication"),
        HOST_NEEDS_TLS("the host has a TLS key, and connected without TLS"),
        LISTENER_NEEDS_TLS("the listener requires TLS, and the host sent plain text"),
        OFFLINE("all of the export's volumes are offline");

        private final String cause;

        Denial(String cause) {
            this.cause = cause;
        }

        /** Returns the text for the log and for {@code blockwire status}. */
        public String cause() {
            return cause;
        }
    }

    private final HostRegistry hosts;
    private final Consumer<String> log;
    private final LruCounterRows refusals;
    private Set<String> hostsInDoubt = Set.of();
    private boolean configurationIncomplete;
    private boolean storagesIncomplete;

    public HostAccess(HostRegistry hosts, Consumer<String> log, LruCounterRows refusals) {
        this.hosts = hosts;
        this.log = log;
        this.refusals = refusals;
    }

    void update(ExportTable exportTable) {
        configurationIncomplete = !exportTable.problems().isEmpty();
        hostsInDoubt = exportTable.hostsInDoubt();
    }

    /** Records whether a storage may have volumes that are not known, because their records cannot be read. */
    public void setStoragesIncomplete(boolean incomplete) {
        storagesIncomplete = incomplete;
    }

    /** Returns why the host may not attach the export, or nothing if it may. {@code offline} is evaluated last. */
    public Optional<Denial> check(Export export, String host, ConnectionHandle connection, BooleanSupplier offline) {
        Port port = connection.port();
        HostSecurity security = hosts.securityOf(host, export);
        boolean plain = connection.tls() == null;
        if (!export.admits(host)) {
            return Optional.of(Denial.HOST_NOT_ALLOWED);
        } else if (hostsInDoubt.contains(host)) {
            return Optional.of(Denial.BROKEN_TABLE);
        } else if (!export.isOn(port.configured())) {
            return Optional.of(Denial.WRONG_LISTENER);
        } else if (!security.allowsAddress(connection.peerAddress())) {
            return Optional.of(Denial.WRONG_ADDRESS);
        } else if (security.mustAuthenticate() && !port.address().scheme().hasAuthentication()) {
            return Optional.of(Denial.HOST_NEEDS_AUTHENTICATION);
        } else if (plain && port.tls() == TlsMode.REQUIRED) {
            return Optional.of(Denial.LISTENER_NEEDS_TLS);
        } else if (plain
                && !security.allowsPlainText(port.address().scheme())
                && !export.nqn().equals(Nqn.DISCOVERY)) {
            // Discovery is exempt, because that is where a host learns that it must use TLS.
            return Optional.of(Denial.HOST_NEEDS_TLS);
        }
        return offline.getAsBoolean() ? Optional.of(Denial.OFFLINE) : Optional.empty();
    }

    /**
     * Whether the configuration allows the host on the export by that connection, whatever the state of the volumes.
     */
    public boolean allows(Export export, String host, ConnectionHandle connection) {
        return check(export, host, connection, () -> false).isEmpty();
    }

    /**
     * Whether a refusal must tell the host to retry. That is so while one of the configuration's files, or a storage's
     * record of a volume, cannot be read: it might allow the host, and hosts remove their disks on a final refusal.
     */
    public boolean mustRefuseAsBusy() {
        return configurationIncomplete || storagesIncomplete;
    }

    /**
     * Logs that a host was refused, and lists the refusal in {@code blockwire status}. A name that the host has not
     * given is empty.
     */
    public void onRefused(ConnectionHandle connection, String host, String target, String cause) {
        log.accept(
                "refused " + (host.isEmpty() && target.isEmpty() ? connection.remoteAddress() : host + " at " + target)
                        + ": " + cause);
        // The peer's address is listed without its port, so that a host's retries are counted as one entry.
        refusals.count(Map.of(
                "host",
                host,
                "subsystem",
                target,
                "peer",
                connection.remoteAddress().host(),
                "cause",
                cause));
    }
}
