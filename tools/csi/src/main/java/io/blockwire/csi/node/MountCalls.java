package io.blockwire.csi.node;

import static java.util.Objects.requireNonNull;

import io.blockwire.csi.model.Access;
import io.blockwire.csi.model.CallLocks;
import io.blockwire.csi.model.CsiException;
import io.blockwire.csi.model.FileSystemType;
import io.blockwire.csi.model.HostSecrets;
import io.blockwire.csi.model.Publication;
import io.blockwire.csi.spec.NodePublishVolumeRequest;
import io.blockwire.csi.spec.NodePublishVolumeResponse;
import io.blockwire.csi.spec.NodeStageVolumeRequest;
import io.blockwire.csi.spec.NodeStageVolumeResponse;
import io.blockwire.csi.spec.NodeUnpublishVolumeRequest;
import io.blockwire.csi.spec.NodeUnpublishVolumeResponse;
import io.blockwire.csi.spec.NodeUnstageVolumeRequest;
import io.blockwire.csi.spec.NodeUnstageVolumeResponse;
import io.blockwire.csi.spec.VolumeCapability;
import io.blockwire.wire.text.SafeText;
import io.grpc.Status;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The calls that stage a volume on the node and publish it to pods, and those that undo that. Each looks at what is
 * there and does what is missing, so it can be repeated from any step. Thread-safe.
 */
record MountCalls(String nodeId, CallLocks locks, PathMonitor monitor) {
    private static final Logger LOG = LoggerFactory.getLogger(MountCalls.class);

    /** What NodeStageVolume and NodePublishVolume both know of a volume. */
    private record Staging(PathConnector paths, Access access, Path point) {
        boolean isReadOnly() {
            return paths.publication().readOnly()
                    || access.isReadOnly()
                    || access.mountFlags().contains("ro");
        }
    }

    private Staging stagingOf(
            String volumeId,
            String path,
            VolumeCapability capability,
            Map<String, String> context,
            Map<String, String> secrets) {
        Path point = Mount.pathOf(path, "staging path");
        Access access = Access.of(capability);
        Publication publication = Publication.parse(context);
        if (!publication.host().nodeId().equals(nodeId)) {
            throw new CsiException(
                    Status.Code.FAILED_PRECONDITION,
                    "the volume was attached to " + publication.host().nodeId() + ", and this is " + nodeId);
        }
        return new Staging(new PathConnector(volumeId, publication, HostSecrets.parse(secrets)), access, point);
    }

    NodeStageVolumeResponse stage(NodeStageVolumeRequest request) {
        String lock = CallLocks.keyOf(request.getVolumeId());
        Staging staging = stagingOf(
                request.getVolumeId(),
                request.getStagingTargetPath(),
                request.getVolumeCapability(),
                request.getPublishContextMap(),
                request.getSecretsMap());
        Attachments.dropEarlier(staging.paths);
        Disk _ = locks.call(lock, () -> stage(staging));
        return NodeStageVolumeResponse.getDefaultInstance();
    }

    private Disk stage(Staging staging) {
        return Attachments.attach(staging.paths, disk -> {
            if (!staging.access.block()) {
                mountFileSystem(disk, staging);
            }
            monitor.watch(staging.paths);
        });
    }

    private static void mountFileSystem(Disk disk, Staging staging) {
        if (!isMounted(disk, staging.point)) {
            if (disk.hasActiveFileSystem()) {
                throw new CsiException(
                        Status.Code.FAILED_PRECONDITION,
                        "the volume is mounted elsewhere on this node, or is still being unmounted");
            }
            FileSystemType type = new Formatter(disk.device(), disk.uuid(), disk::allocationFrom)
                    .prepare(staging.access, staging.isReadOnly());
            createMountPoint(staging.point, false);
            FileSystems.mount(disk, type, staging.point, staging.access.mountFlags(), staging.isReadOnly());
        }
        Mount mount = Mount.at(staging.point)
                .orElseThrow(() -> new CsiException(
                        Status.Code.INTERNAL, "mount has succeeded, but nothing is mounted; check mountOptions"));
        if (staging.access.fileSystem() != null
                && !mount.type().equals(staging.access.fileSystem().toString())) {
            throw new CsiException(Status.Code.ALREADY_EXISTS, "the volume is already staged, as " + mount.type());
        } else if (!mount.readOnly()) {
            try {
                FileSystems.grow(disk, mount); // a clone may be larger than its source
            } catch (CsiException e) { // as for ext4 with errors, whose data must still be reachable
                LOG.warn(
                        "the file system of volume {} stays smaller than its disk: {}",
                        SafeText.printable(staging.paths.volumeId()),
                        SafeText.printable(e.getMessage()));
            }
        }
    }

    /**
     * Returns whether the disk is mounted at a path. It unmounts a disk that is gone, such as an earlier publication's.
     */
    private static boolean isMounted(Disk disk, Path point) {
        Optional<Mount> mount = Mount.at(point);
        if (mount.filter(found -> found.isOf(disk)).isPresent()) {
            return true;
        } else if (mount.filter(found -> !found.isOfLostDisk()).isPresent()) {
            throw new CsiException(Status.Code.ALREADY_EXISTS, "something else is mounted at " + point);
        }
        Mount.unmount(point);
        return false;
    }

    private static void createMountPoint(Path point, boolean file) {
        try {
            Files.createDirectories(file ? requireNonNull(point.getParent()) : point);
            if (file && !Files.exists(point)) {
                Files.createFile(point);
            }
        } catch (IOException e) {
            throw new CsiException(Status.Code.INTERNAL, "the mount point cannot be created: " + e);
        }
    }

    /** Removing it also removes the copies of its mount that other mount namespaces have inherited. */
    private static void removeMountPoint(Path point) {
        try {
            Files.deleteIfExists(point);
        } catch (IOException e) {
            throw new CsiException(Status.Code.INTERNAL, "the mount point cannot be removed: " + e);
        }
    }

    /**
     * Stages the volume too, if it is not staged for this publication. kubelet does not do that again when a volume
     * returns to a node that was cut off.
     */
    NodePublishVolumeResponse publish(NodePublishVolumeRequest request) {
        String lock = CallLocks.keyOf(request.getVolumeId());
        Path target = Mount.pathOf(request.getTargetPath(), "target path");
        Access access = Access.of(request.getVolumeCapability());
        if (request.getStagingTargetPath().isEmpty()) {
            throw new CsiException(Status.Code.FAILED_PRECONDITION, "the request has no staging path");
        }
        Staging staging = stagingOf(
                request.getVolumeId(),
                request.getStagingTargetPath(),
                request.getVolumeCapability(),
                request.getPublishContextMap(),
                request.getSecretsMap());
        boolean readOnly = request.getReadonly() || staging.isReadOnly();
        Attachments.dropEarlier(staging.paths);
        return locks.call(lock, () -> {
            Disk disk = stage(staging);
            if (!isMounted(disk, target)) {
                if (access.isSinglePod()
                        && Mount.all().stream()
                                .anyMatch(mount ->
                                        mount.isOf(disk) && !mount.point().equals(staging.point.toString()))) {
                    throw new CsiException(
                            Status.Code.FAILED_PRECONDITION,
                            "the volume is for one pod at a time, and another pod has it");
                }
                createMountPoint(target, access.block());
                String _ = Programs.require(
                        "mount",
                        "-o",
                        readOnly ? "bind,ro" : "bind",
                        access.block() ? disk.device() : staging.point,
                        target);
            } else if (Mount.at(target)
                    .filter(mount -> mount.readOnly() != readOnly)
                    .isPresent()) {
                throw new CsiException(
                        Status.Code.ALREADY_EXISTS,
                        "the volume is already published there, " + (readOnly ? "for writing" : "read-only"));
            }
            return NodePublishVolumeResponse.getDefaultInstance();
        });
    }

    NodeUnpublishVolumeResponse unpublish(NodeUnpublishVolumeRequest request) {
        String lock = CallLocks.keyOf(request.getVolumeId());
        Path target = Mount.pathOf(request.getTargetPath(), "target path");
        return locks.call(lock, () -> {
            Mount.unmount(target);
            removeMountPoint(target);
            return NodeUnpublishVolumeResponse.getDefaultInstance();
        });
    }

    NodeUnstageVolumeResponse unstage(NodeUnstageVolumeRequest request) {
        String id = request.getVolumeId();
        String lock = CallLocks.keyOf(id);
        Path point = Mount.pathOf(request.getStagingTargetPath(), "staging path");
        return locks.call(lock, () -> {
            Mount.unmount(point);
            if (Disk.of(id).filter(Disk::hasActiveFileSystem).isPresent()) {
                removeMountPoint(point);
                createMountPoint(point, false); // kubelet expects to remove the folder itself
            }
            // The umount of a driver that was killed may still be writing, although the mount is no longer listed.
            if (!Sysfs.await(() -> Disk.of(id).filter(Disk::hasActiveFileSystem).isEmpty())) {
                throw new CsiException(
                        Status.Code.FAILED_PRECONDITION,
                        "the volume stays connected, because its file system is still mounted"
                                + " elsewhere on this node, or is still being unmounted");
            }
            Attachments.disconnect(id);
            return NodeUnstageVolumeResponse.getDefaultInstance();
        });
    }
}
