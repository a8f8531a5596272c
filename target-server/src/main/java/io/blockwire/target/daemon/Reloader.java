package io.blockwire.target.daemon;

import io.blockwire.fabric.FabricException;
import io.blockwire.target.Reload;
import io.blockwire.target.Target;
import io.blockwire.target.config.Layout;
import io.blockwire.target.telemetry.Trace;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.Text;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Carries out a daemon's reloads, whether an order or a signal asks, and logs them. */
final class Reloader {
    private static final Logger LOG = LoggerFactory.getLogger(Reloader.class);
    private static final int DRAIN_WAIT_S = 60;

    private final Target target;
    private final Trace trace;
    private final Supplier<Layout> source;

    Reloader(Target target, Supplier<Layout> source, Trace trace) {
        this.trace = trace;
        this.target = target;
        this.source = source;
    }

    Control.Answer reload(Control.Order order) {
        try {
            Reload.Result result = apply(order);
            List<String> lines = new ArrayList<>(result.changes().stream()
                    .map(change -> (order.force() ? new Reload.Change(change.text(), change.hosts(), false) : change)
                            .toString())
                    .toList());
            if (!order.dryRun()) {
                (lines.isEmpty() ? List.of("nothing to change") : lines).forEach(line -> LOG.info("reload: {}", line));
                lines.forEach(line -> trace.add(Trace.Kind.DAEMON, "reload: " + line));
            }
            List<String> troubles = result.settled()
                    .copy()
                    .completeOnTimeout(
                            List.of("a volume that was removed still waits for its disk"),
                            DRAIN_WAIT_S,
                            TimeUnit.SECONDS)
                    .join();
            if (!troubles.isEmpty()) {
                return new Control.Answer(Cli.FAILED, List.of("reloaded, but " + String.join("; ", troubles)));
            }
            String summary = lines.isEmpty()
                    ? "nothing to change"
                    : order.dryRun() ? "dry run: nothing was changed" : "reloaded";
            target.lineup()
                    .units()
                    .filter(unit -> unit.volume() == null)
                    .forEach(unit -> lines.add("volume " + unit.name() + " is " + unit.describe()));
            lines.add(summary);
            return new Control.Answer(0, lines);
        } catch (InputException | FabricException e) {
            String error = "nothing was changed: " + Text.printable(e.getMessage());
            if (!order.dryRun()) {
                LOG.warn("reload: {}", error);
                trace.add(Trace.Kind.DAEMON, "reload: " + error);
            }
            return new Control.Answer(e instanceof InputException ? Cli.WRONG_USAGE : Cli.FAILED, List.of(error));
        }
    }

    /** Reading is under the lock too, so that an older text can never be applied after a newer one. */
    private synchronized Reload.Result apply(Control.Order order) {
        return target.reload(new Reload(source.get(), order.dryRun(), order.force(), order.accepted()));
    }
}
