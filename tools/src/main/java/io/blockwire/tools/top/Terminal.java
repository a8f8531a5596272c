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

/** The terminal while it shows a live view: its other screen, with keys taken as they are pressed. */
final class Terminal implements Resource {
    private static final String CONTROL = (char) 27 + "[";

    private final PrintWriter out;
    private final Optional<String> settings = stty("-g");
    private final CompletableFuture<Boolean> quit = new CompletableFuture<>();
    private final Thread restorer = new Thread(this::restore);
    private boolean restored;

    record Size(int rows, int columns) {}

    Terminal(PrintWriter out) {
        this.out = out;
        Runtime.getRuntime().addShutdownHook(restorer);
        Optional<String> _ = stty("-icanon", "-echo");
        out.print(CONTROL + "?1049h" + CONTROL + "?25l");
        Thread.ofPlatform().daemon().start(this::readKeys);
    }

    static boolean isPresent() {
        return Optional.ofNullable(System.console()).filter(Console::isTerminal).isPresent()
                && !"dumb".equals(System.getenv("TERM"));
    }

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

    /** Returns whether the user has asked to quit. */
    boolean await(Duration time) {
        return quit.copy()
                .completeOnTimeout(false, time.toNanos(), TimeUnit.NANOSECONDS)
                .join();
    }

    Size size() {
        return stty("size")
                .filter(text -> text.matches("[1-9]\\d{0,3} [1-9]\\d{0,3}"))
                .map(text -> text.split(" ", -1))
                .map(both -> new Size(Integer.parseInt(both[0]), Integer.parseInt(both[1])))
                .orElse(new Size(24, 80));
    }

    synchronized void show(List<String> lines) {
        if (!restored) {
            out.print(CONTROL + "H"
                    + lines.stream().map(line -> CONTROL + "2K" + line).collect(Collectors.joining("\n")) + CONTROL
                    + "J");
            out.flush();
        }
    }

    private synchronized void restore() {
        if (!restored) {
            restored = true;
            out.print(CONTROL + "?25h" + CONTROL + "?1049l");
            out.flush();
            settings.ifPresent(Terminal::stty);
        }
    }

    @Override
    public void close() {
        restore();
    }
}
