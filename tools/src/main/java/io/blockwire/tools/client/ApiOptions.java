package io.blockwire.tools.client;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import io.blockwire.fabric.linux.Platform;
import io.blockwire.target.daemon.StateOption;
import io.blockwire.tools.text.Json;
import io.blockwire.tools.text.ProgressLine;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.SafeText;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/**
 * The options of every command that uses the API, as a picocli mixin, and the printing that those commands share. The
 * command's thread owns it.
 */
public final class ApiOptions {
    @Spec(Spec.Target.MIXEE)
    private CommandSpec spec;

    @Option(names = "--json", description = "Print JSON, also for an error of the daemon.")
    private boolean json;

    @Mixin
    private StateOption state;

    @Option(names = "--api", paramLabel = "URL", description = "Use the daemon at https://HOST[:PORT] instead.")
    private @Nullable String url;

    @Option(names = "--token-file", paramLabel = "FILE", description = "With --api: the file with the token.")
    private @Nullable Path tokenFile;

    @Option(
            names = "--ca-file",
            paramLabel = "FILE",
            description = "With --api: trust these PEM certificates, and not the system's.")
    private @Nullable Path caFile;

    private ApiClient open() {
        Platform.check();
        if (url == null ? tokenFile != null || caFile != null : tokenFile == null) {
            throw new InputException("--api needs --token-file, and --token-file and --ca-file need --api");
        } else if (url != null && state.isGiven()) {
            throw new InputException("--api and --state-dir contradict each other; give one of them");
        }
        return url == null
                ? ApiClient.local(state.directory())
                : ApiClient.remote(url, requireNonNull(tokenFile), caFile);
    }

    /** Runs a command's requests, and prints their result as JSON or with {@code text}. Returns the result. */
    public <T> T run(Function<ApiClient, T> requests, BiConsumer<T, PrintWriter> text) {
        PrintWriter out = spec.commandLine().getOut();
        try (ApiClient client = open()) {
            T result = requests.apply(client);
            if (json) {
                out.println(Json.format(result));
            } else {
                text.accept(result, out);
            }
            return result;
        } catch (ApiFailure failure) {
            if (json) {
                out.println(Json.format(failure.body()));
            }
            throw failure.forExitStatus();
        } finally {
            out.flush();
        }
    }

    /** Sends a change and returns its finished job. On a terminal, it shows the job's progress meanwhile. */
    public JsonNode change(ApiClient client, String method, String path, @Nullable Object body) {
        AtomicReference<String> progress = new AtomicReference<>("");
        try (ProgressLine _ = showProgress(() -> requireNonNull(progress.get()))) {
            return client.change(method, path, body, job -> {
                double total = job.path("total_bytes").asDouble();
                progress.set((total == 0
                                ? "waiting"
                                : ProgressLine.bar(job.path("done_bytes").asDouble() / total)) + "  job "
                        + SafeText.printable(job.path("id").asText()));
            });
        }
    }

    /** Shows a line of progress until the result is closed, if standard error is a terminal. */
    public ProgressLine showProgress(Supplier<String> text) {
        return new ProgressLine(ProgressLine.When.AUTO, spec.commandLine().getErr(), text);
    }
}
