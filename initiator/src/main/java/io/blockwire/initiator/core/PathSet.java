package io.blockwire.initiator.core;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.Resource;
import io.blockwire.initiator.DeviceException;
import io.blockwire.wire.nvme.VolumeUri;
import io.blockwire.wire.text.SafeText;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArraySet;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * All paths to one namespace, which the queues of a device share. It selects the best path, checks that every path
 * leads to the same namespace, and holds back writes after a path is lost (see {@link #startWriteFence}). It is
 * thread-safe.
 */
final class PathSet implements Resource {
    static final int MAX_PATHS = 32;

    /** How long {@link #open} waits for the remaining paths once one path has connected. */
    private static final long SLOW_PATH_WAIT_NS = TimeUnit.SECONDS.toNanos(1);

    /** How long {@link #close} waits for the paths' threads. It exceeds a controller's shutdown timeout of 5 s. */
    private static final long CLOSE_TIMEOUT_NS = TimeUnit.SECONDS.toNanos(6);

    final Host host;

    private final List<NvmePath> members;
    private final Set<Runnable> watchers = new CopyOnWriteArraySet<>();
    private final AtomicInteger version = new AtomicInteger();
    private volatile @Nullable Namespace namespace;
    private volatile String lastError = "";
    private volatile long fenceEndsNs;
    private volatile boolean closed;

    private PathSet(Host host, List<VolumeUri> uris) {
        this.host = host;
        fenceEndsNs = host.clock.nowNs();
        members = uris.stream().map(uri -> new NvmePath(this, uri)).toList();
    }

    /**
     * Starts the paths' threads, and waits until one path has connected. Throws if all paths fail, or if they lead to
     * different namespaces.
     */
    static PathSet open(Host host, List<VolumeUri> uris) throws DeviceException {
        PathSet paths = new PathSet(host, uris);
        paths.members.forEach(path -> path.thread.start());
        CompletableFuture<Void> all = CompletableFuture.allOf(
                paths.members.stream().map(path -> path.firstAttempt).toArray(CompletableFuture<?>[]::new));
        CompletableFuture<Void> firstSuccess = new CompletableFuture<>();
        for (NvmePath path : paths.members) {
            CompletableFuture<?> _ = path.firstAttempt.thenAccept(firstSuccess::complete);
        }
        host.clock.await(CompletableFuture.anyOf(all, firstSuccess), Long.MAX_VALUE);
        host.clock.await(all, SLOW_PATH_WAIT_NS);
        if (paths.members.stream().anyMatch(path -> path.snapshot().state() == NvmePath.State.WRONG_NAMESPACE)) {
            String why = paths.lastError;
            paths.close();
            throw new DeviceException(
                    DeviceException.Reason.NAMESPACE_CHANGED,
                    0,
                    "the paths lead to different namespaces: " + SafeText.printable(why));
        } else if (paths.members.stream().allMatch(path -> path.firstAttempt.isCompletedExceptionally())) {
            paths.close();
            Throwable cause = paths.members.getFirst().firstAttempt.exceptionNow();
            if (cause instanceof FabricException failure) {
                throw IoErrors.of(failure);
            } else if (cause instanceof Error error) {
                throw error;
            }
            throw (RuntimeException) cause;
        }
        return paths;
    }

    Namespace namespace() {
        return requireNonNull(namespace);
    }

    /** Returns {@code uri} with an omitted NQN or NSID filled in from the namespace, once the namespace is known. */
    VolumeUri withDefaults(VolumeUri uri) {
        Namespace known = namespace;
        return known == null
                ? uri
                : new VolumeUri(
                        uri.address(),
                        uri.nqn() == null ? known.subsystem() : uri.nqn(),
                        uri.nsid() == 0 ? known.nsid() : uri.nsid());
    }

    /**
     * Returns whether the namespace that a path has found is this device's namespace, and if so stores its current
     * attributes. The first path to find a namespace decides which namespace is the device's.
     */
    synchronized boolean verifyNamespace(VolumeUri uri, Namespace found) {
        Namespace known = namespace;
        Optional<String> difference = known == null ? Optional.empty() : known.differenceFrom(found);
        if (difference.isEmpty()
                && known != null
                && (found.nsid() != known.nsid() || !found.subsystem().equals(known.subsystem()))) {
            difference = Optional.of("its NQN or NSID is different");
        }
        difference.ifPresentOrElse(what -> lastError = "at " + uri.address() + " " + what, () -> namespace = found);
        return difference.isEmpty();
    }

    void recordError(VolumeUri uri, RuntimeException cause) {
        String message = String.valueOf(cause.getMessage());
        lastError = message.contains(uri.address().toString()) ? message : uri.address() + ": " + message;
    }

    void recordError(FabricException cause) {
        lastError = String.valueOf(cause.getMessage());
    }

    int indexOf(NvmePath path) {
        return members.indexOf(path);
    }

    /** Returns the message of the most recent error on any path, or an empty string. */
    String lastError() {
        return lastError;
    }

    /**
     * Returns the usable path with the best ANA state, or null if no path is usable. Among equally good paths it
     * prefers the path whose controller is {@code current}, and otherwise the first path.
     */
    NvmePath.@Nullable Snapshot best(@Nullable Controller current) {
        NvmePath.Snapshot best = null;
        for (NvmePath path : members) {
            NvmePath.Snapshot snapshot = path.snapshot();
            int order = best == null ? 1 : snapshot.state().compareTo(best.state());
            if (snapshot.isUsable() && (order > 0 || (order == 0 && Objects.equals(snapshot.controller(), current)))) {
                best = snapshot;
            }
        }
        return best;
    }

    /**
     * Returns the {@link IoErrors} status with which operations must fail because no path can serve them, or 0 if they
     * should wait for a path.
     */
    int fatalStatus() {
        for (NvmePath path : members) {
            if (!closed && path.snapshot().state() != NvmePath.State.WRONG_NAMESPACE) {
                return 0;
            }
        }
        return closed ? IoErrors.CLOSED : IoErrors.NAMESPACE_CHANGED;
    }

    /**
     * Starts the write fence: a period in which no queue sends an operation that changes the target. It follows the
     * loss of a path with writes in flight. It lasts until the target must have dropped those writes, so that an old
     * write cannot overwrite a newer one.
     */
    void startWriteFence() {
        fenceEndsNs = host.clock.nowNs() + host.options.fenceNs();
        onChange();
    }

    long fenceEndsNs() {
        return fenceEndsNs;
    }

    /** Returns a counter that changes whenever the {@link #best} path or {@link #fenceEndsNs} may have changed. */
    int version() {
        return version.get();
    }

    void onChange() {
        version.incrementAndGet();
        watchers.forEach(Runnable::run);
    }

    /**
     * Registers a callback that runs, on any thread, after each change of {@link #version}. Close the result to
     * unregister the callback.
     */
    Resource watch(Runnable watcher) {
        watchers.add(watcher);
        return () -> watchers.remove(watcher);
    }

    boolean isClosed() {
        return closed;
    }

    /** Stops the paths' threads, and waits a limited time. A thread blocked on an unresponsive target ends later. */
    @Override
    public void close() {
        closed = true;
        onChange();
        members.forEach(NvmePath::requestRefresh);
        long start = host.clock.nowNs();
        members.forEach(path -> host.clock.join(path.thread, CLOSE_TIMEOUT_NS - (host.clock.nowNs() - start)));
    }
}
