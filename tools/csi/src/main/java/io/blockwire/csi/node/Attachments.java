package io.blockwire.csi.node;

import io.blockwire.csi.model.CsiException;
import io.blockwire.wire.text.SafeText;
import io.grpc.Status;
import java.nio.file.Files;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * Connects and disconnects volumes. Unless a method says otherwise, the caller must hold the volume's lock. Stateless.
 */
final class Attachments {
    private Attachments() {}

    /**
     * Starts to remove the controllers of a volume's earlier publications, which the target no longer admits. It needs
     * no lock. Call it before taking the lock, whose holder may be waiting for their I/O.
     */
    static void dropEarlier(PathConnector paths) {
        NvmeController.of(paths.volumeId()).stream()
                .filter(controller -> controller.isOurs() && !controller.belongsTo(paths.publication()))
                .forEach(NvmeController::disconnect);
    }

    /**
     * Connects a publication, unless it is connected, and runs {@code use} on its disk. If that fails, a disk that
     * nothing has mounted is disconnected, because kubelet does not unstage a volume that it could not stage.
     */
    static Disk attach(PathConnector paths, Consumer<Disk> use) {
        String id = paths.volumeId();
        List<NvmeController> present = NvmeController.of(id);
        present.stream().filter(controller -> !controller.isOurs()).findFirst().ifPresent(foreign -> {
            throw new CsiException(
                    Status.Code.FAILED_PRECONDITION,
                    "this node is connected to the volume as " + foreign.hostNqn()
                            + ", which is not the driver; disconnect " + foreign.name());
        });
        boolean isNew = present.isEmpty()
                || !present.stream().allMatch(controller -> controller.belongsTo(paths.publication()));
        if (isNew) {
            // An earlier publication's disk may hold writes, which the kernel would send through any new path to
            // the same namespace. So that disk must be gone first.
            disconnect(id);
        }
        try {
            if (isNew) {
                paths.connectFirst();
            }
            Disk disk = awaitDisk(id, paths.publication().uuid());
            use.accept(disk);
            return disk;
        } catch (RuntimeException e) {
            if (Disk.of(id).filter(Attachments::isInUse).isEmpty()) {
                disconnect(id);
            }
            throw e;
        }
    }

    private static boolean isInUse(Disk disk) {
        return disk.hasActiveFileSystem() || Mount.all().stream().anyMatch(mount -> mount.isOf(disk));
    }

    private static Disk awaitDisk(String volumeId, UUID uuid) {
        Supplier<Optional<Disk>> lookUp = () -> Disk.of(volumeId).filter(disk -> Files.exists(disk.device()));
        boolean _ = Sysfs.await(() -> lookUp.get().isPresent());
        Disk disk = lookUp.get()
                .orElseThrow(() -> new CsiException(
                        Status.Code.UNAVAILABLE,
                        "the volume is connected, but no disk has appeared in /dev; see whether `blockwire volume show "
                                + SafeText.shellWord(volumeId) + "` reports it offline"));
        if (!disk.uuid().equals(uuid.toString())) {
            throw new CsiException(
                    Status.Code.FAILED_PRECONDITION,
                    "the target serves a disk with the UUID " + disk.uuid() + ", but the volume that was attached has "
                            + uuid);
        }
        return disk;
    }

    /** Removes the driver's controllers of a volume, and waits until they are gone. I/O that they hold then fails. */
    static void disconnect(String volumeId) {
        List<Programs.Result> results = NvmeController.of(volumeId).stream()
                .filter(NvmeController::isOurs)
                .map(NvmeController::disconnect)
                .toList();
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
