package io.blockwire.tools.trace;

import io.blockwire.target.daemon.Cli;
import io.blockwire.target.daemon.StateOption;
import io.blockwire.target.state.StateDirectory;
import io.blockwire.target.telemetry.Trace;
import io.blockwire.target.telemetry.TraceFile;
import io.blockwire.tools.status.DaemonStatus;
import io.blockwire.wire.text.EnumNames;
import io.blockwire.wire.text.SafeText;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.NoSuchFileException;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/**
 * The {@code blockwire trace} command: prints the events in a daemon's trace file, filtered by time, host and volume.
 * Runs on the main thread.
 */
@CommandLine.Command(
        name = "trace",
        description = "Print a daemon's history: changes of state and their causes, slow commands and pauses.",
        mixinStandardHelpOptions = true,
        versionProvider = Cli.class,
        sortOptions = false)
public final class TraceCommand implements Callable<Integer> {
    private static final DateTimeFormatter TIME =
            DateTimeFormatter.ofPattern("uuuu-MM-dd'T'HH:mm:ss.SSSXXX", Locale.ROOT);

    @Spec
    private CommandSpec spec;

    @Option(
            names = "--since",
            paramLabel = "TIME",
            description = "Show events from this time on: 15m, 2h or 1d ago, 03:30, or a date and time.")
    private @Nullable String since;

    @Option(names = "--until", paramLabel = "TIME", description = "Show events up to this time.")
    private @Nullable String until;

    @Option(
            names = "--host",
            paramLabel = "TEXT",
            description = "Show only events of hosts whose NQN, IQN or SRP port id contains this text.")
    private String host = "";

    @Option(names = "--volume", paramLabel = "EXPORT[/N]", description = "Show only events of this volume or export.")
    private String volume = "";

    @Mixin
    private StateOption state;

    @Override
    public Integer call() {
        ZonedDateTime now = ZonedDateTime.now(ZoneId.systemDefault());
        Instant from = since == null ? Instant.MIN : TimeParser.parse(since, now);
        Instant to = until == null ? Instant.MAX : TimeParser.parseEnd(until, from, now);
        PrintWriter out = spec.commandLine().getOut();
        for (Trace.Event event : read(state.directory())) {
            if (!event.time().isBefore(from) && !event.time().isAfter(to) && matchesFilters(event)) {
                String subject = Stream.of(event.host(), event.volume().isEmpty() ? event.export() : event.volume())
                        .filter(name -> !name.isEmpty())
                        .collect(Collectors.joining(" on "));
                out.printf(
                        "%s %-10s %s%n",
                        TIME.format(event.time().atZone(now.getZone())),
                        EnumNames.name(event.kind()),
                        SafeText.printable((subject.isEmpty() ? "" : subject + ": ") + event.text()));
            }
        }
        out.flush();
        return 0;
    }

    private static List<Trace.Event> read(StateDirectory directory) {
        try {
            return TraceFile.read(directory.traceFile());
        } catch (NoSuchFileException e) {
            throw DaemonStatus.noDaemonIn(directory);
        } catch (IOException e) {
            throw directory.failure(e);
        }
    }

    /**
     * Returns true if the event passes {@code --host} and {@code --volume}. The daemon's starts, stops, reloads and
     * pauses always pass. A log line passes if its text names the requested host and the requested volume's export.
     */
    private boolean matchesFilters(Trace.Event event) {
        if (event.kind() == Trace.Kind.DAEMON || event.kind() == Trace.Kind.PAUSE) {
            return true;
        }
        String volumeFilter = volume.strip();
        String export = volumeFilter.replaceFirst("/.*", "");
        boolean isLogLine = event.kind() == Trace.Kind.LOG;
        boolean matchesVolume = isLogLine
                ? Pattern.compile(":" + Pattern.quote(export) + "(?![\\w.-])")
                        .matcher(event.text())
                        .find()
                : event.volume().isEmpty()
                        ? event.export().equals(export)
                        : event.volume().equals(volumeFilter) || event.volume().startsWith(volumeFilter + "/");
        return (volumeFilter.isEmpty() || matchesVolume)
                && (isLogLine ? event.text() : event.host())
                        .toLowerCase(Locale.ROOT)
                        .contains(host.strip().toLowerCase(Locale.ROOT));
    }
}
