package io.blockwire.initiator.core;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.Resource;
import io.blockwire.initiator.DeviceException;
import io.blockwire.wire.nvme.VolumeUri;
import io.blockwire.wire.text.Text;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArraySet;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** The paths to one namespace, which all queues of a device share. Any thread may use it. */
final class Paths implements Resource {
    static final int MAX = 32;

    /** How long opening waits for the other paths, once one works. */
    private static final long STRAGGLER_NS = TimeUnit.SECONDS.toNanos(1);

    private static final long CLOSE_NS = TimeUnit.SECONDS.toNanos(6);

    final Host host;

    private final List<NvmePath> routes;
    private final Set<Runnable> watchers = new CopyOnWriteArraySet<>();
    private final AtomicInteger version = new AtomicInteger();
    private volatile @Nullable Namespace namespace;
    private volatile String trouble = "";
    private volatile long fenceEndsNs;
    private volatile boolean closed;

    private Paths(Host host, List<VolumeUri> uris) {
        this.host = host;
        fenceEndsNs = host.timing.nowNs();
        routes = uris.stream().map(uri -> new NvmePath(this, uri)).toList();
    }

    static Paths open(Host host, List<VolumeUri> uris) throws DeviceException {
        Paths paths = new Paths(host, uris);
        paths.routes.forEach(route -> route.thread.start());
        CompletableFuture<Void> all = CompletableFuture.allOf(
                paths.routes.stream().map(route -> route.firstAttempt).toArray(CompletableFuture<?>[]::new));
        CompletableFuture<Void> one = new CompletableFuture<>();
        for (NvmePath route : paths.routes) {
            CompletableFuture<?> _ = route.firstAttempt.thenAccept(one::complete);
        }
        host.timing.await(CompletableFuture.anyOf(all, one), Long.MAX_VALUE);
        host.timing.await(all, STRAGGLER_NS);
        if (paths.routes.stream().anyMatch(route -> route.view().state() == NvmePath.State.FOREIGN)) {
            String why = paths.trouble;
            paths.close();
            throw new DeviceException(
                    DeviceException.Reason.NAMESPACE_CHANGED,
                    0,
                    "the paths lead to different namespaces: " + Text.printable(why));
        } else if (paths.routes.stream().allMatch(route -> route.firstAttempt.isCompletedExceptionally())) {
            paths.close();
            Throwable cause = paths.routes.getFirst().firstAttempt.exceptionNow();
            if (cause instanceof FabricException failure) {
                throw Failures.of(failure);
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

    /** With the parts that it leaves out taken from the namespace, once that is known. */
    VolumeUri complete(VolumeUri uri) {
        Namespace known = namespace;
        return known == null
                ? uri
                : new VolumeUri(
                        uri.address(),
                        uri.nqn() == null ? known.subsystem() : uri.nqn(),
                        uri.nsid() == 0 ? known.nsid() : uri.nsid());
    }

    /** Whether what a path has found is the namespace. The first to find one decides which that is. */
    synchronized boolean recognise(VolumeUri uri, Namespace found) {
        Namespace known = namespace;
        Optional<String> difference = known == null ? Optional.empty() : known.differenceFrom(found);
        if (difference.isEmpty()
                && known != null
                && (found.nsid() != known.nsid() || !found.subsystem().equals(known.subsystem()))) {
            difference = Optional.of("it has another NQN or number");
        }
        difference.ifPresentOrElse(what -> trouble = "at " + uri.address() + " " + what, () -> namespace = found);
        return difference.isEmpty();
    }

    void onTrouble(VolumeUri uri, RuntimeException cause) {
        String message = String.valueOf(cause.getMessage());
        trouble = message.contains(uri.address().toString()) ? message : uri.address() + ": " + message;
    }

    void onTrouble(FabricException cause) {
        trouble = String.valueOf(cause.getMessage());
    }

    int indexOf(NvmePath route) {
        return routes.indexOf(route);
    }

    /** The last thing that went wrong with a path. */
    String trouble() {
        return trouble;
    }

    /** The best usable path, or null. Among equals it keeps {@code current}, and else takes the first. */
    NvmePath.@Nullable View best(@Nullable Controller current) {
        NvmePath.View best = null;
        for (NvmePath route : routes) {
            NvmePath.View view = route.view();
            int order = best == null ? 1 : view.state().compareTo(best.state());
            if (view.isUsable() && (order > 0 || (order == 0 && Objects.equals(view.controller(), current)))) {
                best = view;
            }
        }
        return best;
    }

    /** Why operations need not wait for a path: a negative status, or 0 if they should. */
    int hopeless() {
        for (NvmePath route : routes) {
            if (!closed && route.view().state() != NvmePath.State.FOREIGN) {
                return 0;
            }
        }
        return closed ? Failures.CLOSED : Failures.NAMESPACE_CHANGED;
    }

    /** Writes were on a path that was lost. None may be sent until the target must have dropped those. */
    void fence() {
        fenceEndsNs = host.timing.nowNs() + host.options.fenceNs();
        onChange();
    }

    long fenceEndsNs() {
        return fenceEndsNs;
    }

    /** Changes whenever {@link #best} or the fence may have. */
    int version() {
        return version.get();
    }

    void onChange() {
        version.incrementAndGet();
        watchers.forEach(Runnable::run);
    }

    /** Returns what ends the watching. */
    Resource watch(Runnable watcher) {
        watchers.add(watcher);
        return () -> watchers.remove(watcher);
    }

    boolean isClosed() {
        return closed;
    }

    /** A thread that a silent target holds up ends later, by itself. */
    @Override
    public void close() {
        closed = true;
        onChange();
        routes.forEach(NvmePath::wake);
        long start = host.timing.nowNs();
        routes.forEach(route -> host.timing.join(route.thread, CLOSE_NS - (host.timing.nowNs() - start)));
    }
}
