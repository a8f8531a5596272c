package io.blockwire.target.runtime;

import io.blockwire.target.telemetry.Trace;
import io.blockwire.wire.text.SafeText;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.event.Level;

/**
 * The rate-limited log for events that peers can cause. It escapes the peers' text, counts repeated lines, and prints
 * at most 100 different lines in each window of 10 s. Each printed line also goes to the trace. The conductor
 * (control-plane) thread owns it.
 */
public final class RateLimitedPeerLog {
    private static final Logger LOG = LoggerFactory.getLogger(RateLimitedPeerLog.class);
    private static final int LINES_PER_WINDOW = 100;

    /**
     * Matches a peer's address with its port. The port differs for each connection, so it is removed before a line is
     * compared with earlier lines.
     */
    private static final Pattern PEER_PORT = Pattern.compile("((?:from|refused) \\S+://\\S+):\\d+");

    private static final long WINDOW_NS = TimeUnit.SECONDS.toNanos(10);

    private final Conductor conductor;
    private final Trace trace;

    /** The log lines of the current 10 s window, without their peers' ports, and how often each has been repeated. */
    private final Map<Line, Integer> repeats = new LinkedHashMap<>();

    private record Line(Level level, String text) {}

    private long windowStartNs;

    /** How many lines count against the current 10 s window's limit, including the lines that were dropped. */
    private long lines;

    public RateLimitedPeerLog(Conductor conductor, Trace trace) {
        this.trace = trace;
        this.conductor = conductor;
        windowStartNs = conductor.nowNs();
        conductor.onTick(this::tick);
    }

    public void info(String line) {
        add(Level.INFO, line);
    }

    public void warn(String line) {
        add(Level.WARN, line);
    }

    private void add(Level level, String text) {
        Line line = new Line(level, PEER_PORT.matcher(text).replaceFirst("$1"));
        if (repeats.computeIfPresent(line, (_, count) -> count + 1) == null && ++lines <= LINES_PER_WINDOW) {
            repeats.put(line, 0);
            print(level, text);
        }
    }

    private void print(Level level, String text) {
        LOG.atLevel(level).log("{}", SafeText.printable(text));
        trace.add(Trace.Kind.LOG, text);
    }

    /** At the end of a 10 s window, prints each repeated line once with its count, and the number of dropped lines. */
    private void tick() {
        if (conductor.nowNs() - windowStartNs >= WINDOW_NS) {
            repeats.values().removeIf(count -> count == 0);
            repeats.replaceAll((line, count) -> {
                print(line.level, line.text + " (" + count + (count == 1 ? " more time)" : " more times)"));
                return 0;
            });
            if (lines > LINES_PER_WINDOW) {
                print(
                        Level.WARN,
                        (lines - LINES_PER_WINDOW)
                                + " more log lines about hosts were dropped by the log's rate limit");
            }
            windowStartNs = conductor.nowNs();
            lines = repeats.size();
        }
    }
}
