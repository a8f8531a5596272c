package io.blockwire.target.daemon;

import io.blockwire.fabric.FabricException;
import io.blockwire.target.Target;
import io.blockwire.target.api.Api;
import io.blockwire.target.api.Reloads;
import io.blockwire.target.config.ServiceConfig;
import io.blockwire.target.control.Reload;
import io.blockwire.target.error.TargetException;
import io.blockwire.target.telemetry.CounterRow;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.telemetry.Telemetry;
import io.blockwire.target.telemetry.Trace;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.SafeText;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The daemon's side of a reload, for both the API and SIGHUP. It reads the configuration, applies it
 * to the target, and reports the outcome to the caller, the log, the trace and {@code blockwire status}. Thread-safe:
 * reloads are applied one at a time.
 */
final class Reloader implements Reloads {
    private static final Logger LOG = LoggerFactory.getLogger(Reloader.class);
    /** How long a reload waits for removed volumes to close before it reports them as stalled. */
    private static final int DRAIN_WAIT_S = 60;

    private final Target target;
    private final Telemetry telemetry;
    private final Supplier<ServiceConfig> configReader;
    private final ApiListener listener = new ApiListener(this::routes);

    /**
     * The counter table row through which {@code blockwire status} reports a failed reload. Null unless the last reload
     * failed. Only the conductor (control-plane) thread uses it.
     */
    private @Nullable CounterRow failureRow;

    /** The warnings of the configuration that was read last. */
    private volatile List<String> lastWarnings = List.of();

    Reloader(Target target, Supplier<ServiceConfig> configReader, Telemetry telemetry) {
        this.telemetry = telemetry;
        this.target = target;
        this.configReader = configReader;
    }

    /** Returns the API's routes, for a server with these threads. */
    Api routes(Executor threads) {
        return new Api(target.volumes(), target::ports, this, threads);
    }

    /** Returns the API's network listener, which reloads keep up to date. */
    ApiListener listener() {
        return listener;
    }

    /** Reloads for a SIGHUP. An unexpected exception is logged and not thrown, so that later signals still work. */
    void onSignal() {
        try {
            Report _ = reload(new Options(false, false, Set.of()), "");
        } catch (InputException | FabricException e) {
            // The failure is in the log and the trace already.
        } catch (RuntimeException bug) {
            LOG.error("reload: failed with an internal error", bug);
        }
    }

    @Override
    public Report reload(Options options, String caller) {
        String prefix = caller.isEmpty() ? "reload: " : "token " + caller + ": reload: ";
        try {
            return applyAndReport(options, prefix);
        } catch (InputException | FabricException e) {
            String error = "nothing was changed: " + SafeText.printable(e.getMessage());
            if (!options.dryRun()) {
                LOG.warn("reload: {}", error);
                telemetry.add(Trace.Kind.DAEMON, prefix + error);
            }
            throw e instanceof FabricException cause
                    ? new TargetException(TargetException.of(cause).code(), error)
                    : new InputException(error);
        } finally {
            publish();
        }
    }

    /** Waits until the conductor (control-plane) thread has applied all queued changes, and {@code blockwire status}
     * shows them.
     */
    @Override
    public void publish() {
        target.onConductor(() -> {});
        telemetry.flush();
    }

    private Report applyAndReport(Options options, String tracePrefix) {
        Reload.Result result = apply(options);
        List<String> disconnected = result.disconnected().stream()
                .map(each -> SafeText.printable(each.toString()))
                .toList();
        if (!options.dryRun()) {
            List<String> lines =
                    result.changes().stream().map(Reload.Change::describe).toList();
            (lines.isEmpty() ? List.of("nothing to change") : lines).forEach(line -> LOG.info("reload: {}", line));
            lines.forEach(line -> telemetry.add(Trace.Kind.DAEMON, tracePrefix + line));
            disconnected.forEach(line -> LOG.warn("reload: {} is disconnected by this reload", line));
        }
        List<String> problems = result.drained()
                .copy()
                .completeOnTimeout(
                        List.of("a removed volume is not closed yet, because its disk does not answer"),
                        DRAIN_WAIT_S,
                        TimeUnit.SECONDS)
                .join();
        return new Report(
                result.changes(),
                disconnected,
                lastWarnings,
                target.exportTable()
                        .volumeEntries()
                        .filter(volumeEntry -> volumeEntry.volume() == null)
                        .toList(),
                target.volumes().directory().offlineStorages(),
                problems);
    }

    /** Reads and applies the configuration under one lock, so that an older version is never applied after a newer. */
    private synchronized Reload.Result apply(Options order) {
        try {
            ServiceConfig service = configReader.get();
            lastWarnings = service.warnings();
            Reload.Result result = listener.change(
                    service.management().api(),
                    order.dryRun(),
                    () -> target.reload(new Reload(service, order.dryRun(), order.force(), order.accepted())));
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
