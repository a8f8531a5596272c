package io.blockwire.csi.node;

import io.blockwire.csi.model.CallLocks;
import io.blockwire.wire.text.SafeText;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Does in the background what the kernel does not: it connects the paths that have no controller, and removes the
 * controllers that the target refuses for good. Thread-safe.
 */
final class PathMonitor {
    private static final Logger LOG = LoggerFactory.getLogger(PathMonitor.class);
    private static final long INTERVAL_S = 10;

    private final CallLocks locks;

    /**
     * The connected volumes that were staged or published since the plugin started, by id. Connecting a path needs the
     * secrets, which arrive only with those two calls.
     */
    private final Map<String, PathConnector> volumes = new ConcurrentHashMap<>();

    PathMonitor(CallLocks locks) {
        this.locks = locks;
    }

    /** Starts the two threads. They are separate, because connecting can take long. */
    void start() {
        for (Runnable task : List.<Runnable>of(this::connectMissing, PathMonitor::removeRefused)) {
            Future<?> _ = Executors.newSingleThreadScheduledExecutor(
                            Thread.ofPlatform().daemon().factory())
                    .scheduleWithFixedDelay(() -> runQuietly(task), INTERVAL_S, INTERVAL_S, TimeUnit.SECONDS);
        }
    }

    private static void runQuietly(Runnable task) {
        try {
            task.run();
        } catch (RuntimeException e) {
            LOG.warn("the paths of a volume could not be attended to: {}", SafeText.printable(e.getMessage()));
        }
    }

    void watch(PathConnector paths) {
        if (paths.hasRightSecrets()) {
            volumes.put(paths.volumeId(), paths);
        }
    }

    /** Returns how many of a volume's paths are known to have no controller. */
    int countMissing(String volumeId) {
        return Optional.ofNullable(volumes.get(volumeId))
                .map(paths -> paths.missingPaths().size())
                .orElse(0);
    }

    private void connectMissing() {
        volumes.forEach((id, paths) -> {
            if (paths.controllers().isEmpty()) {
                volumes.remove(id, paths);
            } else if (!paths.missingPaths().isEmpty()) {
                runQuietly(() -> locks.call(CallLocks.keyOf(id), () -> paths.connect(paths.missingPaths())));
            }
        });
    }

    /** Takes no lock, because a call that holds one may be waiting for the very I/O that this fails. */
    private static void removeRefused() {
        List<NvmeController> reconnecting = NvmeController.all().stream()
                .filter(controller -> controller.isOurs() && controller.isReconnecting())
                .toList();
        String kernelLog = reconnecting.isEmpty() ? "" : Programs.require("dmesg", "--kernel", "--notime");
        for (NvmeController controller : reconnecting) {
            // It is listed again, because its name may have gone to another controller meanwhile.
            if (Refusals.isRefused(controller, kernelLog)
                    && NvmeController.all().contains(controller)) {
                LOG.warn(
                        "the target no longer admits this node to volume {}, so its path {} is removed",
                        SafeText.printable(controller.volumeId()),
                        controller.path());
                Programs.Result _ = controller.disconnect();
            }
        }
    }
}
