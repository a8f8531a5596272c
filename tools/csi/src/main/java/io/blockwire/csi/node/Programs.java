package io.blockwire.csi.node;

import io.blockwire.csi.model.CsiException;
import io.grpc.Status;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * Runs the system's programs. They have no time limit unless one is given, because a program that does I/O must wait
 * for as long as the target is away. No message has a program's arguments, which may be secret. Stateless.
 */
final class Programs {
    private static final Duration UNLIMITED = Duration.ofNanos(Long.MAX_VALUE);

    /** Kubernetes cuts an event's message at 1024 characters. */
    private static final int MAX_ERROR_CHARS = 400;

    private Programs() {}

    /** @param out the standard output, with one character for each byte */
    record Result(String program, int status, String out, String err) {
        /** Returns the output, or throws if the program has failed. */
        String orThrow() {
            if (status != 0) {
                throw new CsiException(Status.Code.INTERNAL, failure());
            }
            return out;
        }

        String failure() {
            String text = err.strip().replaceAll("\\s+", " ");
            return program + " failed with status " + status + ": "
                    + text.substring(0, Math.min(text.length(), MAX_ERROR_CHARS));
        }
    }

    /** Runs a program that must succeed, and returns its output. */
    static String require(Object... command) {
        return run(command).orThrow();
    }

    static Result run(Object... command) {
        return run(List.of(command), UNLIMITED);
    }

    static Result run(List<?> command, Duration limit) {
        ProcessBuilder builder =
                new ProcessBuilder(command.stream().map(Object::toString).toList());
        builder.environment().put("LC_ALL", "C");
        String program = builder.command().getFirst();
        try {
            Process process = builder.redirectInput(new File("/dev/null")).start();
            CompletableFuture<String> out = readAll(process.getInputStream());
            CompletableFuture<String> err = readAll(process.getErrorStream());
            if (!process.waitFor(limit)) {
                return new Result(
                        program,
                        process.destroyForcibly().waitFor(),
                        "",
                        "it had not ended after " + limit.toSeconds() + " s");
            }
            return new Result(program, process.exitValue(), out.join(), err.join());
        } catch (IOException e) {
            throw new CsiException(
                    Status.Code.FAILED_PRECONDITION,
                    "the node plugin cannot run " + program
                            + "; install it beside the plugin, or use the driver's image");
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    private static CompletableFuture<String> readAll(InputStream stream) {
        return CompletableFuture.supplyAsync(
                () -> {
                    try (stream) {
                        return new String(stream.readAllBytes(), StandardCharsets.ISO_8859_1);
                    } catch (IOException e) {
                        throw new UncheckedIOException(e);
                    }
                },
                Thread.ofPlatform().daemon()::start);
    }
}
