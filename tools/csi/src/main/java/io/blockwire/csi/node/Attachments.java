package io.blockwire.csi.node;

import io.blockwire.csi.model.CallLocks;
import io.blockwire.csi.model.CsiException;
import io.blockwire.csi.model.HostIdentity;
import io.grpc.Status;
import java.nio.file.Files;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Connects and disconnects volumes. The caller must hold the volume's lock. Thread-safe. */
final class Attachments {
    private static final Logger LOG = LoggerFactory.getLogger(Attachments.class);
    private static final long RETRY_S = 20;

    private final CallLocks locks;
    private final ScheduledExecutorService timer = Executors.newSingleThreadScheduledExecutor(
            Thread.ofPlatform().daemon().factory());

    /** The publications that have paths to retry. The kernel reconnects only a path that has once been connected. */
    private final Set<HostIdentity> retrying = ConcurrentHashMap.newKeySet();

    Attachments(CallLocks locks) {
        this.locks = locks;
    }

    /**
     * Connects a publication, unless it is connected, and runs {@code use} on its disk. If that fails, a new connection is
     * undone, because kubelet does not unstage a volume that it could not stage.
     */
    Disk attach(PathConnector paths, Consumer<Disk> use) {
        List<NvmeController> present = NvmeController.of(paths.volumeId());
        present.stream().filter(controller -> !controller.isOurs()).findFirst().ifPresent(foreign -> {
            throw new CsiException(
                    Status.Code.FAILED_PRECONDITION,
                    "this node is connected to the volume as " + foreign.hostNqn()
                            + ", which is not the driver; disconnect " + foreign.name());
        });
        boolean isNew = present.isEmpty()
                || !present.stream().allMatch(controller -> controller.belongsTo(paths.publication()));
        if (isNew) {
            // An earlier publication's disk may hold writes, which the kernel would send through any new path to the
            // same
            // namespace. So that disk must be gone first.
            disconnect(paths.volumeId());
        }
        try {
            if (isNew) {
                paths.connectFirst();
            }
            Disk disk = awaitDisk(paths.volumeId(), paths.publication().uuid());
            use.accept(disk);
            if (paths.hasRightSecrets()
                    && !paths.missingPaths().isEmpty()
                    && retrying.add(paths.publication().host())) {
                retryAfter(isNew ? RETRY_S : 0, paths);
            }
            return disk;
        } catch (RuntimeException e) {
            if (isNew
                    && Disk.of(paths.volumeId())
                            .filter(Disk::hasActiveFileSystem)
                            .isEmpty()) {
                disconnect(paths.volumeId());
            }
            throw e;
        }
    }

    private static Disk awaitDisk(String volumeId, UUID uuid) {
        boolean _ = Sysfs.await(() ->
                Disk.of(volumeId).filter(disk -> Files.exists(disk.device())).isPresent());
        Disk disk = Disk.of(volumeId)
                .filter(found -> Files.exists(found.device()))
                .orElseThrow(() -> new CsiException(
                        Status.Code.UNAVAILABLE,
                        "the volume is connected, but no disk has appeared in /dev; see whether `blockwire volume show "
                                + volumeId + "` reports it offline"));
        if (!disk.uuid().equals(uuid.toString())) {
            throw new CsiException(
                    Status.Code.FAILED_PRECONDITION,
                    "the target serves a disk with the UUID " + disk.uuid() + ", but the volume that was attached has "
                            + uuid);
        }
        return disk;
    }

    private void retryAfter(long seconds, PathConnector paths) {
        Future<?> _ = timer.schedule(
                () -> {
                    try {
                        List<String> _ = locks.call(
                                CallLocks.keyOf(paths.volumeId()), () -> paths.connect(paths.missingPaths()));
                    } catch (CsiException e) {
                        LOG.debug("{}", e.getMessage()); // a call holds the lock
                    }
                    if (paths.missingPaths().isEmpty()) {
                        retrying.remove(paths.publication().host());
                    } else {
                        retryAfter(RETRY_S, paths);
                    }
                },
                seconds,
                TimeUnit.SECONDS);
    }

    /** Removes the driver's controllers of a volume, and waits until they are gone. I/O that they hold then fails. */
    static void disconnect(String volumeId) {
        List<Programs.Result> results = NvmeController.of(volumeId).stream()
                .filter(NvmeController::isOurs)
                .map(controller -> Programs.run("nvme", "disconnect", "--device=" + controller.name()))
                .toList();
        // nvme-cli fails, or returns early, for a controller that the kernel is already removing.
        if (!Sysfs.await(() -> isDisconnected(volumeId))) {
            results.forEach(Programs.Result::orThrow);
            throw new CsiException(Status.Code.UNAVAILABLE, "the kernel has not yet removed the volume's old disk");
        }
        TlsKeyring.revokeAll(volumeId);
    }

    private static boolean isDisconnected(String volumeId) {
        List<NvmeController> left = NvmeController.of(volumeId);
        return left.isEmpty() ? Disk.of(volumeId).isEmpty() : left.stream().noneMatch(NvmeController::isOurs);
    }
}
