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
 * The conductor's log of what peers do. It escapes their text, counts repeats, and bounds how much they can make it
 * print.
 */
public final class PeerLog {
    private static final Logger LOG = LoggerFactory.getLogger(PeerLog.class);
    private static final int LINES_PER_WINDOW = 100;
    private static final Pattern PEERS_PORT = Pattern.compile("((?:from|refused) \\S+://\\S+):\\d+");
    private static final long WINDOW_NS = TimeUnit.SECONDS.toNanos(10);

    private final Conductor conductor;
    private final Trace trace;

    /** The lines of this window without their peers' ports, and how often each came again. */
    private final Map<Line, Integer> repeats = new LinkedHashMap<>();

    private record Line(Level level, String text) {}

    private long windowStartNs;
    private long lines;

    public PeerLog(Conductor conductor, Trace trace) {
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
        Line line = new Line(level, PEERS_PORT.matcher(text).replaceFirst("$1"));
        if (repeats.computeIfPresent(line, (_, count) -> count + 1) == null && ++lines <= LINES_PER_WINDOW) {
            repeats.put(line, 0);
            print(level, text);
        }
    }

    private void print(Level level, String text) {
        LOG.atLevel(level).log("{}", SafeText.printable(text));
        trace.add(Trace.Kind.LOG, text);
    }

    /** A line that goes on repeating is printed once in each window, with its count. */
    private void tick() {
        if (conductor.nowNs() - windowStartNs >= WINDOW_NS) {
            repeats.values().removeIf(count -> count == 0);
            repeats.replaceAll((line, count) -> {
                print(line.level, line.text + " (" + count + (count == 1 ? " more time)" : " more times)"));
                return 0;
            });
            if (lines > LINES_PER_WINDOW) {
                print(Level.WARN, (lines - LINES_PER_WINDOW) + " more lines about hosts were left out");
            }
            windowStartNs = conductor.nowNs();
            lines = repeats.size();
        }
    }
}
