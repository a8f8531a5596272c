package io.blockwire.target.daemon;

import io.blockwire.fabric.FabricException;
import io.blockwire.target.Target;
import io.blockwire.target.config.ServiceConfig;
import io.blockwire.target.control.Reload;
import io.blockwire.target.core.HostAttachment;
import io.blockwire.target.telemetry.CounterRow;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.telemetry.Telemetry;
import io.blockwire.target.telemetry.Trace;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.SafeText;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The daemon's side of a reload, for both {@code blockwire reload} and SIGHUP. It reads the configuration, applies it
 * to the target, and reports the outcome to the caller, the log, the trace and {@code blockwire status}. Thread-safe:
 * reloads are applied one at a time.
 */
final class Reloader {
    private static final Logger LOG = LoggerFactory.getLogger(Reloader.class);
    /** How long a reload waits for removed volumes to close before it reports them as stalled. */
    private static final int DRAIN_WAIT_S = 60;

    private final Target target;
    private final Telemetry telemetry;
    private final Supplier<ServiceConfig> configReader;

    /**
     * The counter table row through which {@code blockwire status} reports a failed reload. Null unless the last reload
     * failed. Only the conductor (control-plane) thread uses it.
     */
    private @Nullable CounterRow failureRow;

    Reloader(Target target, Supplier<ServiceConfig> configReader, Telemetry telemetry) {
        this.telemetry = telemetry;
        this.target = target;
        this.configReader = configReader;
    }

    /** Reloads for a SIGHUP. An unexpected exception is logged and not thrown, so that later signals still work. */
    void onSignal() {
        try {
            ControlSocket.ReloadResponse _ = reload(new ControlSocket.ReloadRequest(false, false, Set.of()));
        } catch (RuntimeException bug) {
            LOG.error("reload: failed with an internal error", bug);
        }
    }

    /** Reloads, and returns the exit status and the output of {@code blockwire reload}. */
    ControlSocket.ReloadResponse reload(ControlSocket.ReloadRequest order) {
        ControlSocket.ReloadResponse answer = applyAndReport(order);
        publish();
        return answer;
    }

    /**
     * Waits until the conductor (control-plane) thread has applied all queued changes, and {@code blockwire status}
     * shows them.
     */
    void publish() {
        target.onConductor(() -> {});
        telemetry.flush();
    }

    private ControlSocket.ReloadResponse applyAndReport(ControlSocket.ReloadRequest order) {
        try {
            Reload.Result result = apply(order);
            List<String> lines = new ArrayList<>(result.changes().stream()
                    .map(change -> order.force() ? change.describe() : change.toString())
                    .toList());
            if (!order.dryRun()) {
                (lines.isEmpty() ? List.of("nothing to change") : lines).forEach(line -> LOG.info("reload: {}", line));
                lines.forEach(line -> telemetry.add(Trace.Kind.DAEMON, "reload: " + line));
            }
            for (HostAttachment disconnected : result.disconnected()) {
                String warning = SafeText.printable(
                        disconnected + (order.dryRun() ? " would be" : " is") + " disconnected by this reload");
                lines.add("warning: " + warning);
                if (!order.dryRun()) {
                    LOG.warn("reload: {}", warning);
                }
            }
            List<String> problems = result.drained()
                    .copy()
                    .completeOnTimeout(
                            List.of("a removed volume is not closed yet, because its disk does not answer"),
                            DRAIN_WAIT_S,
                            TimeUnit.SECONDS)
                    .join();
            if (!problems.isEmpty()) {
                return new ControlSocket.ReloadResponse(
                        Cli.FAILED, List.of("reloaded, but " + String.join("; ", problems)));
            }
            String summary = lines.isEmpty()
                    ? "nothing to change"
                    : order.dryRun() ? "dry run: nothing was changed" : "reloaded";
            target.exportTable()
                    .volumeEntries()
                    .filter(volumeEntry -> volumeEntry.volume() == null)
                    .forEach(
                            volumeEntry -> lines.add("volume " + volumeEntry.name() + " is " + volumeEntry.describe()));
            lines.add(summary);
            return new ControlSocket.ReloadResponse(0, lines);
        } catch (InputException | FabricException e) {
            String error = "nothing was changed: " + SafeText.printable(e.getMessage());
            if (!order.dryRun()) {
                LOG.warn("reload: {}", error);
                telemetry.add(Trace.Kind.DAEMON, "reload: " + error);
            }
            return new ControlSocket.ReloadResponse(
                    e instanceof InputException ? Cli.WRONG_USAGE : Cli.FAILED, List.of(error));
        }
    }

    /** Reads and applies the configuration under one lock, so that an older version is never applied after a newer. */
    private synchronized Reload.Result apply(ControlSocket.ReloadRequest order) {
        try {
            ServiceConfig service = configReader.get();
            Reload.Result result = target.reload(new Reload(service, order.dryRun(), order.force(), order.accepted()));
            if (!order.dryRun()) {
                service.warnings().forEach(warning -> LOG.warn("{}", SafeText.printable(warning)));
                target.onConductor(() -> setFailure(null));
            }
            return result;
        } catch (InputException | FabricException e) {
            if (!order.dryRun()) {
                target.onConductor(() -> setFailure(String.valueOf(e.getMessage())));
            }
            throw e;
        }
    }

    private void setFailure(@Nullable String cause) {
        Optional.ofNullable(failureRow).ifPresent(telemetry.table()::remove);
        failureRow = cause == null
                ? null
                : telemetry.table().add(CounterSubject.PROBLEM, Map.of("kind", "reload", "text", cause));
    }
}
