package io.blockwire.initiator.core;

import io.blockwire.fabric.linux.Platform;
import io.blockwire.wire.nvme.Nqn;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Who the host is, and how patient.
 *
 * @param keepAliveMs how long a target should wait to hear from us; 0 for ever
 * @param timeoutMs how long an operation may take
 */
public record HostOptions(
        String nqn,
        UUID id,
        int keepAliveMs,
        int timeoutMs,
        boolean headerDigest,
        boolean dataDigest,
        @Nullable Secrets secrets) {
    private static final long FENCE_MARGIN_NS = TimeUnit.MILLISECONDS.toNanos(250);

    /** A host that is the same on every run on this machine. */
    public static HostOptions defaults() {
        UUID id = Platform.machineIdentity("host");
        return new HostOptions(Nqn.ofUuid(id), id, 10_000, 60_000, false, false, null);
    }

    /** How long we wait for a connection or a command. It leaves an operation time to try another path. */
    int commandTimeoutMs() {
        return timeoutMs / 2;
    }

    /** How long a controller may outlive its last command. Linux's target counts whole seconds, and may wait twice. */
    long fenceNs() {
        return TimeUnit.SECONDS.toNanos(2L * Math.ceilDiv(keepAliveMs, 1000)) + FENCE_MARGIN_NS;
    }

    long timeoutNs() {
        return TimeUnit.MILLISECONDS.toNanos(timeoutMs);
    }

    /** Another host, with an id of its own. */
    public HostOptions withNqn(String name) {
        String checked = Nqn.checked(name);
        return new HostOptions(
                checked,
                UUID.nameUUIDFromBytes(checked.getBytes(StandardCharsets.UTF_8)),
                keepAliveMs,
                timeoutMs,
                headerDigest,
                dataDigest,
                secrets);
    }

    public HostOptions withTimes(int newKeepAliveMs, int newTimeoutMs) {
        return new HostOptions(nqn, id, newKeepAliveMs, newTimeoutMs, headerDigest, dataDigest, secrets);
    }

    /** With a keep-alive timeout that leaves a write the time to be fenced, and to take another path. */
    public HostOptions withTimeout(int newTimeoutMs) {
        return withTimes(Math.clamp(newTimeoutMs / 6000, 1, 10) * 1000, newTimeoutMs);
    }

    /** Which CRC32C digests to insist on over TCP. */
    public HostOptions withDigests(boolean header, boolean data) {
        return new HostOptions(nqn, id, keepAliveMs, timeoutMs, header, data, secrets);
    }

    public HostOptions withSecrets(@Nullable Path host, @Nullable Path target) {
        return new HostOptions(
                nqn, id, keepAliveMs, timeoutMs, headerDigest, dataDigest, Secrets.checked(host, target));
    }
}
