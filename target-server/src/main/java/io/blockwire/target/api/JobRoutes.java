package io.blockwire.target.api;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.blockwire.target.config.Export;
import io.blockwire.target.config.HostSecurity;
import io.blockwire.target.config.Rate;
import io.blockwire.target.config.VolumeSpec;
import io.blockwire.target.config.toml.ConfigWarnings;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import io.blockwire.target.managed.Job;
import io.blockwire.target.managed.SecurityChange;
import io.blockwire.target.managed.SnapshotName;
import io.blockwire.target.managed.VolumeManager;
import io.blockwire.target.managed.VolumeRequest;
import io.blockwire.wire.auth.Credentials;
import io.blockwire.wire.auth.Secret;
import io.blockwire.wire.auth.TlsKey;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.Network;
import java.time.Duration;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.eclipse.jetty.http.HttpStatus;
import org.jspecify.annotations.Nullable;

/**
 * The routes that change managed volumes, and those of the jobs that carry the changes out. A change is answered when
 * its job has ended, or with the running job when the request's {@code wait} has passed. No thread waits meanwhile.
 * Thread-safe.
 *
 * @param afterChange runs when a job has ended, before its response is sent
 */
record JobRoutes(VolumeManager manager, Views views, Executor threads, Runnable afterChange) {
    /** How long a change waits for its job by default. */
    private static final Duration DEFAULT_WAIT = Duration.ofSeconds(20);

    CompletableFuture<Reply> create(Call call) {
        JsonFields body = call.json("size_bytes", "storage", "block_size", "from", "iops", "bandwidth");
        return submit(
                call,
                new VolumeRequest.Create(
                        call.names().getFirst(),
                        body.number("size_bytes").orElse(0L),
                        body.text("storage").orElse(""),
                        body.number("block_size")
                                .map(VolumeSpec::checkBlockSize)
                                .orElse(0),
                        body.text("from").orElse(""),
                        new Rate(
                                body.number("iops").orElse(0L),
                                body.number("bandwidth").orElse(0L))));
    }

    CompletableFuture<Reply> resize(Call call) {
        return submit(
                call,
                new VolumeRequest.Resize(call.volume(), call.json("size_bytes").requiredNumber("size_bytes")));
    }

    CompletableFuture<Reply> limit(Call call) {
        JsonFields body = call.json("iops", "bandwidth");
        return submit(
                call,
                new VolumeRequest.Limit(
                        call.volume(),
                        body.number("iops").orElse(null),
                        body.number("bandwidth").orElse(null)));
    }

    CompletableFuture<Reply> allow(Call call) {
        JsonFields body = call.json(
                "host",
                "read_only",
                "exclusive",
                "secret",
                "target_secret",
                "tls_keys",
                "allow_plain_text",
                "addresses");
        Secret host = secretIn(body, "secret");
        Secret target = secretIn(body, "target_secret");
        if (host == null && target != null) {
            throw new InputException("'target_secret' needs a 'secret'");
        }
        ConfigWarnings.forHostName(hostIn(body)).ifPresent(warning -> {
            throw new InputException(warning);
        });
        return submit(
                call,
                new VolumeRequest.Allow(
                        call.volume(),
                        hostIn(body),
                        body.flag("read_only"),
                        body.flag("exclusive"),
                        new SecurityChange(
                                host == null ? null : new Credentials(host, target, null, null),
                                body.has("tls_keys")
                                        ? body.texts("tls_keys").stream()
                                                .map(JobRoutes::tlsKey)
                                                .toList()
                                        : null,
                                body.has("allow_plain_text")
                                        ? body.texts("allow_plain_text").stream()
                                                .map(HostSecurity::parsePlainTextScheme)
                                                .collect(Collectors.toSet())
                                        : null,
                                body.has("addresses")
                                        ? body.texts("addresses").stream()
                                                .map(Network::parse)
                                                .toList()
                                        : null)));
    }

    private static TlsKey tlsKey(String text) {
        try {
            return TlsKey.parse(text);
        } catch (InputException e) {
            throw new InputException("a key in 'tls_keys' " + e.getMessage());
        }
    }

    private static String hostIn(JsonFields body) {
        String host = body.requiredText("host").strip();
        if (Export.parseHostName(host).isEmpty() && !Export.NAME.matcher(host).matches()) {
            throw new InputException("the host must be " + Export.HOST_NAMES + " or the name of a [host.NAME] table");
        }
        return host;
    }

    private static @Nullable Secret secretIn(JsonFields body, String name) {
        Optional<String> text = body.text(name);
        try {
            return text.map(secret -> Secret.of(secret.getBytes(UTF_8))).orElse(null);
        } catch (InputException e) {
            throw new InputException("'" + name + "' " + e.getMessage());
        }
    }

    CompletableFuture<Reply> deny(Call call) {
        JsonFields body = call.json("host", "forget");
        return submit(call, new VolumeRequest.Deny(call.volume(), hostIn(body), body.flag("forget")));
    }

    CompletableFuture<Reply> move(Call call) {
        JsonFields body = call.json("to", "bandwidth");
        return submit(
                call,
                new VolumeRequest.Move(
                        call.volume(),
                        body.requiredText("to"),
                        body.number("bandwidth").orElse(0L)));
    }

    CompletableFuture<Reply> delete(Call call) {
        return submit(call, new VolumeRequest.Delete(call.volume(), call.flag("force"), call.flag("keep_snapshots")));
    }

    CompletableFuture<Reply> snapshot(Call call) {
        JsonFields body = call.json("snapshots", "storage");
        return submit(
                call,
                new VolumeRequest.Snapshot(
                        body.objects("snapshots", "volume", "name").stream()
                                .map(each -> new SnapshotName(each.requiredText("volume"), each.requiredText("name")))
                                .toList(),
                        body.text("storage").orElse("")));
    }

    CompletableFuture<Reply> deleteSnapshot(Call call) {
        return submit(call, new VolumeRequest.DeleteSnapshot(call.snapshot()));
    }

    CompletableFuture<Reply> rollback(Call call) {
        return submit(
                call,
                new VolumeRequest.Rollback(call.snapshot(), call.json("force").flag("force")));
    }

    private CompletableFuture<Reply> submit(Call call, VolumeRequest request) {
        Duration wait = call.maxWait(DEFAULT_WAIT);
        Job job = manager.submit(call.caller(), request);
        return await(job, wait, () -> switch (job.result().state()) {
            case FAILED -> Reply.error((RuntimeException) job.result().exceptionNow());
            case SUCCESS -> Reply.ok(views.job(job, true));
            case RUNNING, CANCELLED -> new Reply.Json(HttpStatus.ACCEPTED_202, views.job(job, true));
        });
    }

    private CompletableFuture<Reply> await(Job job, Duration wait, Supplier<Reply> reply) {
        return job.result()
                .handle((_, _) -> true)
                .completeOnTimeout(false, wait.toNanos(), TimeUnit.NANOSECONDS)
                .thenApplyAsync(
                        ended -> {
                            if (ended) {
                                afterChange.run();
                            }
                            return reply.get();
                        },
                        threads);
    }

    Reply list(Call call) {
        return Reply.ok(Views.object(
                "jobs",
                manager.jobs(call.caller()).stream()
                        .limit(call.limit())
                        .map(job -> views.job(job, false))
                        .toList()));
    }

    CompletableFuture<Reply> show(Call call) {
        Job job = find(call);
        return await(job, call.maxWait(Duration.ZERO), () -> Reply.ok(views.job(job, true)));
    }

    CompletableFuture<Reply> cancel(Call call) {
        call.checkNotReadOnly();
        Duration wait = call.maxWait(DEFAULT_WAIT);
        Job job = find(call);
        job.cancel();
        return await(job, wait, () -> Reply.ok(views.job(job, true)));
    }

    private Job find(Call call) {
        UUID id = Call.parseUuid(call.names().getFirst());
        return manager.jobs(call.caller()).stream()
                .filter(job -> job.id().equals(id))
                .findFirst()
                .orElseThrow(() -> new TargetException(
                        ErrorCode.NOT_FOUND,
                        "there is no job " + id + "; a restart forgets jobs, so repeat the request"));
    }
}
