package io.blockwire.target.nvme;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.SequencedMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Shares the thread that does the cryptography. Peers take turns, so one that asks for much delays mostly itself. It
 * belongs to the control plane.
 */
final class AuthExecutor {
    private final Executor thread;
    private final Executor conductor;

    /** The first peer's first job is running. */
    private final SequencedMap<String, Deque<Job>> byPeer = new LinkedHashMap<>();

    private record Job(Runnable work, Consumer<@Nullable Throwable> then) {}

    AuthExecutor(Executor thread, Executor conductor) {
        this.thread = thread;
        this.conductor = conductor;
    }

    /** {@code then} runs on the control plane, with what the work threw, or null. */
    void run(String peer, Runnable work, Consumer<@Nullable Throwable> then) {
        boolean idle = byPeer.isEmpty();
        byPeer.computeIfAbsent(peer, _ -> new ArrayDeque<>()).add(new Job(work, then));
        if (idle) {
            startNext();
        }
    }

    private void startNext() {
        Job job = byPeer.firstEntry().getValue().element();
        CompletableFuture<?> _ = CompletableFuture.runAsync(job.work, thread)
                .whenComplete((_, bug) -> conductor.execute(() -> onDone(bug)));
    }

    private void onDone(@Nullable Throwable bug) {
        Map.Entry<String, Deque<Job>> peer = byPeer.pollFirstEntry();
        Job job = peer.getValue().remove();
        if (!peer.getValue().isEmpty()) {
            byPeer.put(peer.getKey(), peer.getValue());
        }
        if (!byPeer.isEmpty()) {
            startNext();
        }
        job.then.accept(bug);
    }
}
