package io.blockwire.tools.top;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.blockwire.fabric.Resource;
import java.io.Console;
import java.io.IOException;
import java.io.PrintWriter;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The terminal in full-screen mode: alternate screen, hidden cursor, and unbuffered input without echo. Closing it, or
 * a JVM shutdown, restores the terminal.
 *
 * <p>The command's thread draws, and a background thread reads key presses. Drawing and restoring are synchronized,
 * because the shutdown hook can run at any time.
 */
final class Terminal implements Resource {
    /** The Control Sequence Introducer, which starts an ANSI escape sequence. */
    private static final String CSI = (char) 27 + "[";

    private final PrintWriter out;

    /** The original terminal settings, in the form that {@code stty} accepts back. */
    private final Optional<String> savedSettings = stty("-g");

    private final CompletableFuture<Boolean> quit = new CompletableFuture<>();
    private final Thread shutdownHook = new Thread(this::restore);
    private boolean restored;

    record Size(int rows, int columns) {}

    Terminal(PrintWriter out) {
        this.out = out;
        Runtime.getRuntime().addShutdownHook(shutdownHook);
        Optional<String> _ = stty("-icanon", "-echo");
        // Switch to the alternate screen, and hide the cursor.
        out.print(CSI + "?1049h" + CSI + "?25l");
        Thread.ofPlatform().daemon().start(this::readKeys);
    }

    /** Returns true if the process runs on a terminal that supports escape sequences. */
    static boolean isPresent() {
        return Optional.ofNullable(System.console()).filter(Console::isTerminal).isPresent()
                && !"dumb".equals(System.getenv("TERM"));
    }

    /**
     * Runs {@code stty} on standard input, and returns its output. The result is empty if {@code stty} printed nothing
     * or could not run.
     */
    private static Optional<String> stty(String... arguments) {
        try {
            Process stty = new ProcessBuilder(Stream.concat(Stream.of("stty"), Stream.of(arguments))
                            .toList())
                    .redirectInput(ProcessBuilder.Redirect.INHERIT)
                    .redirectError(ProcessBuilder.Redirect.DISCARD)
                    .start();
            return Optional.of(new String(stty.getInputStream().readAllBytes(), UTF_8).strip())
                    .filter(text -> !text.isEmpty());
        } catch (IOException e) {
            return Optional.empty();
        }
    }

    private void readKeys() {
        try {
            for (int key = 0; key >= 0 && Character.toLowerCase(key) != 'q'; ) {
                key = System.in.read();
            }
            quit.complete(true);
        } catch (IOException e) {
            quit.complete(true);
        }
    }

    /** Waits up to {@code timeout}, and returns true if the user has pressed q or standard input has ended. */
    boolean awaitQuit(Duration timeout) {
        return quit.copy()
                .completeOnTimeout(false, timeout.toNanos(), TimeUnit.NANOSECONDS)
                .join();
    }

    /** Returns the terminal's size, or 24 by 80 if the size is unknown. */
    Size size() {
        return stty("size")
                .filter(text -> text.matches("[1-9]\\d{0,3} [1-9]\\d{0,3}"))
                .map(text -> text.split(" ", -1))
                .map(fields -> new Size(Integer.parseInt(fields[0]), Integer.parseInt(fields[1])))
                .orElse(new Size(24, 80));
    }

    /** Replaces the screen's contents with the given lines. */
    synchronized void show(List<String> lines) {
        if (!restored) {
            out.print(CSI + "H"
                    + lines.stream().map(line -> CSI + "2K" + line).collect(Collectors.joining("\n")) + CSI
                    + "J");
            out.flush();
        }
    }

    private synchronized void restore() {
        if (!restored) {
            restored = true;
            out.print(CSI + "?25h" + CSI + "?1049l");
            out.flush();
            savedSettings.ifPresent(Terminal::stty);
        }
    }

    @Override
    public void close() {
        restore();
    }
}
