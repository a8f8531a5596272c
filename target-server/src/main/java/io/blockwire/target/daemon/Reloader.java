package io.blockwire.target.daemon;

import io.blockwire.fabric.FabricException;
import io.blockwire.target.Target;
import io.blockwire.target.config.ServiceConfig;
import io.blockwire.target.control.Reload;
import io.blockwire.target.core.Attachment;
import io.blockwire.target.telemetry.Counters;
import io.blockwire.target.telemetry.Subject;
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

/** Carries out a daemon's reloads, whether an order or a signal asks, and logs them. */
final class Reloader {
    private static final Logger LOG = LoggerFactory.getLogger(Reloader.class);
    private static final int DRAIN_WAIT_S = 60;

    private final Target target;
    private final Telemetry telemetry;
    private final Supplier<ServiceConfig> source;

    /** The row that tells of the last reload, if that failed. The conductor's. */
    private @Nullable Counters failure;

    Reloader(Target target, Supplier<ServiceConfig> source, Telemetry telemetry) {
        this.telemetry = telemetry;
        this.target = target;
        this.source = source;
    }

    /** A bug in one reload must not keep later signals from working. */
    void onSignal() {
        try {
            ControlSocket.Answer _ = reload(new ControlSocket.Order(false, false, Set.of()));
        } catch (RuntimeException bug) {
            LOG.error("a reload has failed", bug);
        }
    }

    ControlSocket.Answer reload(ControlSocket.Order order) {
        ControlSocket.Answer answer = carryOut(order);
        publish();
        return answer;
    }

    /** Waits until a status shows all that has changed. */
    void publish() {
        target.onConductor(() -> {});
        telemetry.flush();
    }

    private ControlSocket.Answer carryOut(ControlSocket.Order order) {
        try {
            Reload.Result result = apply(order);
            List<String> lines = new ArrayList<>(result.changes().stream()
                    .map(change -> order.force() ? change.describe() : change.toString())
                    .toList());
            if (!order.dryRun()) {
                (lines.isEmpty() ? List.of("nothing to change") : lines).forEach(line -> LOG.info("reload: {}", line));
                lines.forEach(line -> telemetry.add(Trace.Kind.DAEMON, "reload: " + line));
            }
            for (Attachment ended : result.ended()) {
                String warning = SafeText.printable((order.dryRun() ? "it would end " : "it ends ") + ended);
                lines.add("warning: " + warning);
                if (!order.dryRun()) {
                    LOG.warn("reload: {}", warning);
                }
            }
            List<String> troubles = result.settled()
                    .copy()
                    .completeOnTimeout(
                            List.of("a volume that was removed still waits for its disk"),
                            DRAIN_WAIT_S,
                            TimeUnit.SECONDS)
                    .join();
            if (!troubles.isEmpty()) {
                return new ControlSocket.Answer(Cli.FAILED, List.of("reloaded, but " + String.join("; ", troubles)));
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
            return new ControlSocket.Answer(0, lines);
        } catch (InputException | FabricException e) {
            String error = "nothing was changed: " + SafeText.printable(e.getMessage());
            if (!order.dryRun()) {
                LOG.warn("reload: {}", error);
                telemetry.add(Trace.Kind.DAEMON, "reload: " + error);
            }
            return new ControlSocket.Answer(e instanceof InputException ? Cli.WRONG_USAGE : Cli.FAILED, List.of(error));
        }
    }

    /** Reading is under the lock too, so that an older text can never be applied after a newer one. */
    private synchronized Reload.Result apply(ControlSocket.Order order) {
        try {
            ServiceConfig service = source.get();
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
        Optional.ofNullable(failure).ifPresent(telemetry.table()::remove);
        failure =
                cause == null ? null : telemetry.table().add(Subject.PROBLEM, Map.of("kind", "reload", "text", cause));
    }
}
