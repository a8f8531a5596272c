package io.blockwire.target.managed;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.ThreadFactories;
import io.blockwire.target.config.Limits;
import io.blockwire.target.copy.Waits;
import io.blockwire.target.storage.CephRecords;
import io.blockwire.target.storage.CephStorage;
import io.blockwire.target.storage.FolderStorage;
import io.blockwire.wire.text.SafeText;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The thread that looks after one storage. It reads the records, and for Ceph follows the changes of other gateways and
 * reports what it has applied. It retries offline volumes, and recovers interrupted operations. That work runs on other
 * threads, so that one stalled volume does not delay the rest.
 */
final class StorageMonitor {
    private static final Logger LOG = LoggerFactory.getLogger(StorageMonitor.class);

    /** The interval at which a gateway looks for changes. It is most of the delay with which they take effect there. */
    private static final long POLL_MS = 100;

    /** The interval between retries and recoveries, and between the rounds of a folder. */
    private static final long ROUND_MS = 1000;

    /** The rounds between two queries of a pool's usage, which Ceph itself updates about that often. */
    private static final int ROUNDS_PER_MEASUREMENT = 5;

    /** The most volumes that are opened or recovered at a time. */
    private static final int MAX_TASKS = 32;

    final StorageState storage;

    /** Completes when the first attempt to read the records and open the volumes has ended. */
    final CompletableFuture<Void> firstAttempt = new CompletableFuture<>();

    private final VolumeRegistry registry;
    private final Runnable onRound;
    private final CompletableFuture<Void> stop = new CompletableFuture<>();
    private final CompletableFuture<Void> ended = new CompletableFuture<>();
    private final Semaphore tasks = new Semaphore(MAX_TASKS);

    /** The latest task of each record whose change does not have its full effect yet. */
    private final Map<String, CompletableFuture<?>> unfinished = new HashMap<>();

    private final Set<String> recovering = ConcurrentHashMap.newKeySet();
    private @Nullable CephRecords followed;
    private long version = -1;
    private List<Object> reported = List.of();
    private @Nullable Resource waitingForPeers;
    private CompletableFuture<?> measuring = CompletableFuture.completedFuture(null);
    private long rounds;
    private boolean needsPreparing;
    private String problem = "";

    /** {@code onRound} runs about once a second, when the storage's state may have changed. */
    StorageMonitor(StorageState storage, VolumeRegistry registry, Runnable onRound) {
        this.storage = storage;
        this.registry = registry;
        this.onRound = onRound;
    }

    void start() {
        ThreadFactories.unpinned("bw-storage-" + storage.name() + "-")
                .newThread(this::run)
                .start();
    }

    /** Ends the thread. The future completes when it has ended. */
    CompletableFuture<Void> stop() {
        stop.complete(null);
        return ended;
    }

    private void run() {
        long intervalMs = storage.ceph().isPresent() ? POLL_MS : ROUND_MS;
        long lastRoundNs = System.nanoTime() - TimeUnit.MILLISECONDS.toNanos(ROUND_MS);
        do {
            boolean isRound = System.nanoTime() - lastRoundNs >= TimeUnit.MILLISECONDS.toNanos(ROUND_MS);
            if (isRound || problem.isEmpty()) {
                step(isRound);
            }
            if (isRound) {
                lastRoundNs = System.nanoTime();
                onRound.run();
            }
            firstAttempt.complete(null);
        } while (!Waits.isDoneWithin(stop, intervalMs));
        setWaitingForPeers(false);
        ended.complete(null);
    }

    private void step(boolean isRound) {
        try {
            switch (storage.engine) {
                case CephStorage ceph -> follow(ceph.connect());
                case FolderStorage folder -> load(folder);
            }
            if (isRound) {
                storage.ceph().ifPresent(this::measureIfDue);
                retryAndRecover();
            }
            setProblem("");
        } catch (FabricException e) {
            setProblem(String.valueOf(e.getMessage()));
        } catch (RuntimeException bug) {
            LOG.error("storage {}: internal error", storage.name(), bug);
            setProblem("an internal error; see the daemon's log");
        }
    }

    private void setProblem(String text) {
        if (!text.equals(problem)) {
            if (text.isEmpty()) {
                LOG.info("storage {} is online", storage.name());
            } else {
                LOG.warn("storage {} is offline: {}", storage.name(), SafeText.printable(text));
            }
        }
        problem = text;
        storage.setProblem(text);
    }

    private void load(FolderStorage folder) {
        if (!storage.isLoaded()) {
            List<String> keys = folder.records().keys();
            needsPreparing = keys.isEmpty();
            keys.forEach(storage::refresh);
            keys.forEach(registry::serve);
            storage.onLoaded();
        }
        if (needsPreparing) {
            folder.prepare();
            needsPreparing = false;
        }
        folder.checkAvailable();
    }

    /** Applies the changes that other gateways have made, and reports how far that has got. */
    private void follow(CephRecords records) {
        if (!records.equals(followed)) {
            setWaitingForPeers(false);
            records.reportApplied(0, Set.of());
            followed = records;
            version = -1;
            reported = List.of();
        }
        CephRecords.Changes changes = records.changesAfter(version);
        Set<String> keys = changes.keys() != null
                ? changes.keys()
                : Stream.concat(records.keys().stream(), storage.keys().stream())
                        .collect(Collectors.toSet());
        keys.forEach(storage::refresh);
        List<CompletableFuture<ServedVolume>> serving = new ArrayList<>();
        for (String key : keys.stream().filter(each -> !Transaction.isKey(each)).toList()) {
            serving.add(startTask(() -> registry.serve(key)));
            unfinished.put(key, serving.getLast().thenCompose(ServedVolume::whenInEffect));
        }
        if (!storage.isLoaded()) {
            serving.forEach(task -> Waits.isDoneWithin(task, Limits.OPEN_TIMEOUT_MS));
            storage.onLoaded();
        }
        version = changes.version();
        // Most changes have their effect at once, and are then reported without waiting for the next poll.
        boolean _ = keys.isEmpty()
                || Waits.isDoneWithin(
                        CompletableFuture.allOf(unfinished.values().toArray(CompletableFuture<?>[]::new)), POLL_MS);
        unfinished.values().removeIf(Future::isDone);
        List<Object> report = List.of(version, Set.copyOf(unfinished.keySet()));
        if (!report.equals(reported)) {
            records.reportApplied(version, unfinished.keySet());
            reported = report;
        }
    }

    /**
     * Runs work on another thread. It waits while {@link #MAX_TASKS} are running, but for stalled ones only briefly.
     */
    private <T> CompletableFuture<T> startTask(Supplier<T> work) {
        boolean counted = tryAcquire();
        CompletableFuture<T> task = CompletableFuture.supplyAsync(work, registry.blocking());
        registry.trackUntilDone(task.whenComplete((_, _) -> tasks.release(counted ? 1 : 0)));
        return task;
    }

    private boolean tryAcquire() {
        try {
            return tasks.tryAcquire(ROUND_MS, TimeUnit.MILLISECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return false;
        }
    }

    private void measureIfDue(CephStorage ceph) {
        if (rounds++ % ROUNDS_PER_MEASUREMENT == 0 && measuring.isDone()) {
            measuring = CompletableFuture.runAsync(ceph::measureCapacity, registry.blocking());
            boolean _ = Waits.isDoneWithin(measuring, POLL_MS);
        }
    }

    private void retryAndRecover() {
        List<String> keys = storage.keysToRecover();
        // A gateway that has died with a lock is in the way, and so is fenced as soon as its lease has expired.
        setWaitingForPeers(keys.stream()
                .map(storage::cached)
                .anyMatch(stored -> stored != null && stored.lock() != null && !registry.isRunningHere(stored.lock())));
        keys.forEach(key -> startOnce(key, () -> recover(key)));
        registry.offlineKeys().stream()
                .filter(key -> storage.cached(key) != null)
                .forEach(key -> startOnce(key, () -> registry.serve(key)));
    }

    /** Starts work on a record, unless the work of an earlier round is still running. */
    private void startOnce(String key, Runnable work) {
        if (!stop.isDone() && recovering.add(key)) {
            CompletableFuture<?> _ = startTask(() -> {
                try {
                    work.run();
                } catch (FabricException e) {
                    LOG.debug("{}", e.getMessage()); // the storage reports the failure, and the next round tries again
                } finally {
                    recovering.remove(key);
                }
                return true;
            });
        }
    }

    private void recover(String key) {
        if (Transaction.isKey(key)) {
            Transaction.removeIfFinished(storage, key, registry);
        } else {
            storage.refresh(key);
            if (storage.damageOf(key) == null) {
                storage.update(key, UnaryOperator.identity()); // settles a write that failed
                RecordLock.recover(registry, storage, key);
                registry.serve(key);
            }
        }
    }

    private void setWaitingForPeers(boolean waits) {
        if (waits && waitingForPeers == null && followed != null) {
            waitingForPeers = followed.waitForPeers();
        } else if (!waits && waitingForPeers != null) {
            waitingForPeers.close();
            waitingForPeers = null;
        }
    }
}
