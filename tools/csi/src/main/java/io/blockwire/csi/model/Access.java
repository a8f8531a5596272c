package io.blockwire.csi.model;

import io.blockwire.csi.spec.VolumeCapability;
import io.blockwire.csi.spec.VolumeCapability.AccessMode.Mode;
import io.blockwire.wire.text.EnumNames;
import io.blockwire.wire.text.InputException;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A volume capability that the driver supports. Immutable.
 *
 * @param block whether the pod gets the raw device
 * @param fileSystem null for a raw device, and if the request leaves the choice to the driver
 */
public record Access(Mode mode, boolean block, @Nullable FileSystemType fileSystem, List<String> mountFlags) {
    /** Throws an {@link InputException} if the capability is incomplete or not supported. */
    public static Access of(VolumeCapability capability) {
        Mode mode = capability.getAccessMode().getMode();
        String type = capability.getMount().getFsType();
        if (!(capability.hasBlock() || capability.hasMount()) || mode == Mode.UNKNOWN || mode == Mode.UNRECOGNIZED) {
            throw new InputException("the request has no volume capability with an access type and an access mode");
        } else if (mode == Mode.MULTI_NODE_SINGLE_WRITER) {
            throw new InputException("the access mode " + mode + " is not supported");
        } else if (mode == Mode.MULTI_NODE_MULTI_WRITER && capability.hasMount()) {
            throw new InputException("ReadWriteMany needs volumeMode: Block, because ext4 and XFS are destroyed if"
                    + " two nodes write them");
        }
        try {
            return new Access(
                    mode,
                    capability.hasBlock(),
                    type.isBlank() ? null : EnumNames.parse(FileSystemType.class, type),
                    capability.getMount().getMountFlagsList());
        } catch (InputException e) {
            throw new InputException("the file system " + e.getMessage());
        }
    }

    public boolean isReadOnly() {
        return mode == Mode.SINGLE_NODE_READER_ONLY || mode == Mode.MULTI_NODE_READER_ONLY;
    }

    public boolean isSingleNode() {
        return mode != Mode.MULTI_NODE_READER_ONLY && mode != Mode.MULTI_NODE_MULTI_WRITER;
    }

    public boolean isSinglePod() {
        return mode == Mode.SINGLE_NODE_SINGLE_WRITER;
    }

    /** Returns the file system that a blank volume gets. */
    public FileSystemType fileSystemToMake() {
        return Objects.requireNonNullElse(fileSystem, FileSystemType.EXT4);
    }

    /** Returns the size of the smallest volume that can be used so. */
    public long minBytes() {
        return block ? 1 : fileSystemToMake().minBytes();
    }
}
