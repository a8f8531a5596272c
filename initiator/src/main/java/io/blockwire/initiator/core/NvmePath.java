package io.blockwire.initiator.core;

import io.blockwire.fabric.FabricException;
import io.blockwire.initiator.link.Timing;
import io.blockwire.wire.nvme.AnaLog;
import io.blockwire.wire.nvme.VolumeUri;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One path to a namespace. Its thread connects, watches the namespace and its ANA state, and connects again. */
final class NvmePath {
    private static final long FIRST_BACKOFF_NS = TimeUnit.MILLISECONDS.toNanos(20);
    private static final long MAX_BACKOFF_NS = TimeUnit.SECONDS.toNanos(2);

    /** The most after a connection that worked, however briefly. */
    private static final long WORKED_BACKOFF_NS = TimeUnit.MILLISECONDS.toNanos(80);

    /** How often it looks for itself, in case a notice does not come: when the path works, and when it does not. */
    private static final long LOOK_NS = TimeUnit.SECONDS.toNanos(5);

    private static final long EAGER_LOOK_NS = TimeUnit.MILLISECONDS.toNanos(100);

    /** From the worst to the best. */
    enum State {
        /** It leads to another namespace. */
        FOREIGN,
        DOWN,
        INACCESSIBLE,
        NON_OPTIMIZED,
        OPTIMIZED
    }

    /** What is known of it at one moment. */
    record View(NvmePath route, State state, @Nullable Controller controller) {
        boolean isUsable() {
            return state.compareTo(State.NON_OPTIMIZED) >= 0 && controller != null && controller.admin.doom() == null;
        }
    }

    /** Completes after the first attempt to connect, with its failure if it had one. */
    final CompletableFuture<Void> firstAttempt = new CompletableFuture<>();

    final Thread thread;
    final VolumeUri uri;

    private final Paths paths;
    private final Timing timing;

    private final Queue<Runnable> tasks = new ConcurrentLinkedQueue<>();
    private volatile View view = new View(this, State.DOWN, null);
    private volatile boolean stale;
    private boolean ended;

    NvmePath(Paths paths, VolumeUri uri) {
        this.paths = paths;
        this.uri = uri;
        timing = paths.host.timing;
        thread = timing.newThread("bw-path", this::run);
    }

    View view() {
        return view;
    }

    /** Has the thread look at the namespace again. */
    void wake() {
        stale = true;
        timing.unpark(thread);
    }

    /** A command has been told that this path does not lead to the namespace now. */
    synchronized void onPathError(Controller controller) {
        if (controller.equals(view.controller) && view.isUsable()) {
            publish(State.INACCESSIBLE, controller);
            timing.unpark(thread);
        }
    }

    /** Runs blocking work on the thread, or at once if that has ended. */
    <T> CompletableFuture<T> run(Supplier<T> work) {
        return CompletableFuture.supplyAsync(work, task -> {
            synchronized (this) {
                if (!ended) {
                    tasks.add(task);
                    timing.unpark(thread);
                    return;
                }
            }
            task.run();
        });
    }

    private void run() {
        try {
            connectUntilClosed();
        } catch (Throwable e) {
            // Nobody may go on waiting for this thread: an open fails, and operations take another path or time out.
            firstAttempt.completeExceptionally(e);
            paths.onTrouble(uri, new FabricException("the path's thread died of " + e));
            publish(State.DOWN, null);
            throw e;
        } finally {
            synchronized (this) {
                ended = true;
            }
            runTasks();
        }
    }

    private void connectUntilClosed() {
        long backoffNs = FIRST_BACKOFF_NS;
        while (!paths.isClosed()) {
            long start = timing.nowNs();
            State end = State.DOWN;
            try (Controller controller = paths.host.connect(paths.complete(uri))) {
                end = serve(controller);
            } catch (RuntimeException e) {
                paths.onTrouble(uri, e);
                firstAttempt.completeExceptionally(e);
            }
            long mostNs = view.controller != null ? WORKED_BACKOFF_NS : MAX_BACKOFF_NS;
            publish(end, null);
            backoffNs = timing.nowNs() - start > MAX_BACKOFF_NS ? FIRST_BACKOFF_NS : Math.min(2 * backoffNs, mostNs);
            // Jitter, so that the hosts of a target that restarts do not all come at once.
            rest(timing.random(backoffNs / 2, backoffNs), () -> false);
        }
    }

    /** Returns the state that it ends in. */
    private State serve(Controller controller) {
        AdminQueries inquiry = new AdminQueries(controller);
        try {
            controller.watch(() -> {
                wake();
                paths.onChange();
            });
            while (!paths.isClosed()) {
                stale = false;
                controller.refreshAuthentication();
                inquiry.acknowledgeNamespaceChanges();
                Namespace namespace = inquiry.namespace(paths.complete(uri).nsid());
                if (!paths.recognise(uri, namespace)) {
                    controller.doom("it is another namespace", true);
                    publish(State.FOREIGN, null);
                    firstAttempt.complete(null);
                    return State.FOREIGN;
                }
                int ana = inquiry.anaState(namespace);
                State state = ana == AnaLog.OPTIMIZED
                        ? State.OPTIMIZED
                        : ana == AnaLog.NON_OPTIMIZED ? State.NON_OPTIMIZED : State.INACCESSIBLE;
                publish(state, controller);
                firstAttempt.complete(null);
                rest(LOOK_NS, () -> stale || !view.isUsable());
                if (!view.isUsable()) {
                    paths.onTrouble(uri, new FabricException("the namespace is inaccessible there"));
                    rest(EAGER_LOOK_NS, () -> stale);
                }
            }
            return State.DOWN;
        } catch (FabricException e) {
            controller.doom(String.valueOf(e.getMessage()), false);
            throw e;
        }
    }

    private void rest(long ns, BooleanSupplier over) {
        long start = timing.nowNs();
        for (long left = ns;
                left > 0 && !paths.isClosed() && !over.getAsBoolean();
                left = ns - (timing.nowNs() - start)) {
            if (!runTasks()) {
                timing.park(left);
            }
        }
        runTasks();
    }

    private boolean runTasks() {
        boolean any = false;
        for (Runnable task = tasks.poll(); task != null; task = tasks.poll()) {
            task.run();
            any = true;
        }
        return any;
    }

    private synchronized void publish(State state, @Nullable Controller controller) {
        View next = new View(this, state, controller);
        if (!next.equals(view)) {
            view = next;
            paths.onChange();
        }
    }
}
