package io.blockwire.target.core;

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
 * Schedules the computations (jobs) of DH-HMAC-CHAP and of TLS handshakes on the cryptography thread. It runs one job
 * at a time, round robin among peers, so a peer that submits many jobs mostly delays itself. The conductor
 * (control-plane) thread owns it.
 */
public final class AuthExecutor {
    private final Executor thread;
    private final Executor conductor;

    /**
     * The unfinished jobs by peer (host NQN or IP address), with the peers in round-robin order. The first peer's first
     * job is running.
     */
    private final SequencedMap<String, Deque<Job>> byPeer = new LinkedHashMap<>();

    private record Job(Runnable work, Consumer<@Nullable Throwable> then) {}

    public AuthExecutor(Executor thread, Executor conductor) {
        this.thread = thread;
        this.conductor = conductor;
    }

    /**
     * Queues a job. {@code then} runs on the conductor (control-plane) thread afterwards, with the exception that the
     * job threw, or null.
     */
    public void run(String peer, Runnable work, Consumer<@Nullable Throwable> then) {
        boolean idle = byPeer.isEmpty();
        byPeer.computeIfAbsent(peer, _ -> new ArrayDeque<>()).add(new Job(work, then));
        if (idle) {
            startNext();
        }
    }

    private void startNext() {
        Job job = byPeer.firstEntry().getValue().element();
        CompletableFuture<?> _ = CompletableFuture.runAsync(job.work, thread)
                .whenComplete((_, thrown) -> conductor.execute(() -> onDone(thrown)));
    }

    private void onDone(@Nullable Throwable thrown) {
        Map.Entry<String, Deque<Job>> peer = byPeer.pollFirstEntry();
        Job job = peer.getValue().remove();
        if (!peer.getValue().isEmpty()) {
            byPeer.put(peer.getKey(), peer.getValue());
        }
        if (!byPeer.isEmpty()) {
            startNext();
        }
        job.then.accept(thrown);
    }
}
