package io.blockwire.csi.node;

import io.blockwire.csi.model.CallLocks;
import io.blockwire.csi.model.CsiException;
import io.blockwire.csi.spec.NodeExpandVolumeRequest;
import io.blockwire.csi.spec.NodeExpandVolumeResponse;
import io.blockwire.csi.spec.NodeGetVolumeStatsRequest;
import io.blockwire.csi.spec.NodeGetVolumeStatsResponse;
import io.blockwire.csi.spec.VolumeCondition;
import io.blockwire.csi.spec.VolumeUsage;
import io.blockwire.wire.text.SafeText;
import io.blockwire.wire.text.Sizes;
import io.grpc.Status;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The calls that grow a mounted volume, and report its usage and health. Thread-safe. */
record UsageCalls(CallLocks locks, PathMonitor monitor) {
    private static final String LOST =
            "the node has lost the volume's disk, as it does when the volume is detached by force; restart the pod";

    /** A mount of a volume, and its disk, which is null if that is gone. */
    private record Mounted(Mount mount, @Nullable Disk disk) {}

    private static Mounted find(String volumeId, String path) {
        Optional<Disk> disk = Disk.of(CsiException.required(volumeId, "volume id"));
        return Optional.of(CsiException.required(path, "volume path"))
                .filter(text -> text.startsWith("/"))
                .flatMap(text -> Mount.at(Mount.pathOf(text, "volume path")))
                .map(mount -> new Mounted(mount, disk.filter(mount::isOf).orElse(null)))
                .filter(found -> found.disk != null || found.mount.isOfLostDisk())
                .orElseThrow(() -> new CsiException(
                        Status.Code.NOT_FOUND,
                        "volume " + SafeText.quoted(volumeId) + " is not mounted at " + SafeText.quoted(path)));
    }

    NodeExpandVolumeResponse expand(NodeExpandVolumeRequest request) {
        String id = request.getVolumeId();
        long required = request.getCapacityRange().getRequiredBytes();
        return locks.call(CallLocks.keyOf(id), () -> {
            Mounted found = find(id, request.getVolumePath());
            Disk disk = found.disk;
            if (disk == null) {
                throw new CsiException(Status.Code.FAILED_PRECONDITION, LOST);
            } else if (!Sysfs.await(() -> disk.size() >= required)) { // the target notifies the kernel of the new size
                throw new CsiException(
                        Status.Code.UNAVAILABLE,
                        "the volume's disk still has " + Sizes.format(disk.size()) + " on this node, and not "
                                + Sizes.format(required));
            } else if (found.mount.isFileSystemOf(disk)) {
                FileSystems.grow(
                        disk,
                        Mount.all().stream()
                                .filter(mount -> mount.isFileSystemOf(disk) && !mount.readOnly())
                                .findFirst()
                                .orElseThrow(() -> new CsiException(
                                        Status.Code.FAILED_PRECONDITION,
                                        "a file system that is mounted read-only cannot grow")));
            }
            return NodeExpandVolumeResponse.newBuilder()
                    .setCapacityBytes(disk.size())
                    .build();
        });
    }

    /** Does no I/O on the disk and takes no lock, so that it also answers while the target is away. */
    NodeGetVolumeStatsResponse stats(NodeGetVolumeStatsRequest request) {
        Mounted found = find(request.getVolumeId(), request.getVolumePath());
        Disk disk = found.disk;
        Path point = Path.of(found.mount.point());
        NodeGetVolumeStatsResponse.Builder response = NodeGetVolumeStatsResponse.newBuilder();
        if (disk == null) {
            return response.setVolumeCondition(condition(true, LOST)).build();
        }
        boolean isFileSystem = found.mount.isFileSystemOf(disk);
        if (!isFileSystem) {
            response.addUsageBuilder().setUnit(VolumeUsage.Unit.BYTES).setTotal(disk.size());
        } else if (Files.isDirectory(point)) {
            response.addAllUsage(FileSystems.usage(point));
        }
        List<NvmeController> paths = NvmeController.of(request.getVolumeId());
        int expected = paths.size() + monitor.countMissing(request.getVolumeId());
        long live = paths.stream().filter(NvmeController::isLive).count();
        return response.setVolumeCondition(
                        isFileSystem && FileSystems.hasErrors(disk, point)
                                ? condition(true, "the file system has errors; see the node's kernel log")
                                : condition(
                                        live < expected,
                                        live + " of " + expected + " paths to the target are up"
                                                + (live == 0 ? ", so I/O waits" : "")))
                .build();
    }

    private static VolumeCondition condition(boolean abnormal, String message) {
        return VolumeCondition.newBuilder()
                .setAbnormal(abnormal)
                .setMessage(message)
                .build();
    }
}
