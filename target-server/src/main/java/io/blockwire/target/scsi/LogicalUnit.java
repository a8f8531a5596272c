package io.blockwire.target.scsi;

import io.blockwire.target.catalog.ExportTable;
import io.blockwire.target.config.Export;
import io.blockwire.target.config.PathState;
import io.blockwire.target.config.VolumeIdentifiers;
import io.blockwire.target.core.Port;
import io.blockwire.target.store.Store;
import io.blockwire.target.volume.Volume;
import io.blockwire.wire.scsi.Sense;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Objects;
import java.util.UUID;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * A volume as SCSI hosts see it (SAM-5, "Logical Unit class"). The object lasts for as long as its LUN has the same
 * {@link LunIdentity}, whether the volume is online or not. The conductor (control-plane) thread changes the object,
 * and pollers read it through volatile fields.
 */
final class LogicalUnit {
    /**
     * The physical block size that hosts are told to align to. It is a page of memory, and a block of most file
     * systems.
     */
    static final int PHYSICAL_BLOCK_SIZE = 4096;

    /** The properties of a logical unit that must not change while a host uses its LUN. */
    record LunIdentity(UUID identity, int blockSize) {
        static LunIdentity of(ExportTable.VolumeAttributes attributes) {
            return new LunIdentity(attributes.hostVisibleIdentity(), attributes.blockSize());
        }
    }

    private final int lun;
    private final LunIdentity lunIdentity;

    /** The NAA identifier, by which hosts recognize the disk. */
    private final byte[] naa;

    private final String serial;

    /** The volume, or null while it is offline. */
    private volatile @Nullable Volume volume;

    private volatile ExportTable.VolumeAttributes attributes;

    /** This target's id among the volume's gateways, or 0. It is kept while the volume is offline. */
    private volatile int gatewayId;

    /** Whether the volume is a Ceph image, which other gateways may serve too. */
    private volatile boolean shared;

    // D_SENSE and SWP, the only mode parameters that hosts can change. All SCSI hosts share them, and they are not
    // saved.
    private volatile boolean descriptorSense;
    private volatile boolean softwareProtected;

    private volatile @Nullable Export export;

    LogicalUnit(int lun, ExportTable.VolumeAttributes attributes) {
        this.lun = lun;
        this.attributes = attributes;
        lunIdentity = LunIdentity.of(attributes);
        VolumeIdentifiers identifiers = attributes.identifiers().forScsi(attributes.identity());
        serial = identifiers.serial();
        naa = HexFormat.of().parseHex(identifiers.naa());
    }

    /** Returns the LUN of an export's volume. Volume numbers start at 1, and LUNs at 0. */
    static int lunOf(int volumeNumber) {
        return volumeNumber - 1;
    }

    static int volumeNumberOf(int lun) {
        return lun + 1;
    }

    /**
     * Updates this logical unit to its volume's present state. Returns the sense codes of the unit attentions that tell
     * hosts what has changed.
     *
     * @param newVolume null if the volume is offline
     * @param inCeph whether the volume is an RBD image, which other gateways may serve too
     */
    List<Integer> update(@Nullable Volume newVolume, boolean inCeph, ExportTable.VolumeAttributes newAttributes) {
        List<Integer> attentions = new ArrayList<>();
        boolean moved = volume != null && shared != inCeph;
        if (moved || (shared && !Objects.equals(volume, newVolume))) {
            attentions.add(Sense.ACCESS_STATE_CHANGED);
        }
        if (attributes.size() != newAttributes.size()) {
            attentions.add(Sense.CAPACITY_CHANGED);
        }
        if (attributes.readOnly() != newAttributes.readOnly()) {
            attentions.add(Sense.MODE_PARAMETERS_CHANGED);
        }
        shared = inCeph;
        volume = newVolume;
        if (newVolume != null) {
            newVolume.writeGuard().gatewayId().ifPresent(gateway -> gatewayId = gateway.id());
        }
        attributes = newAttributes;
        return attentions;
    }

    void setExport(Export current) {
        export = current;
    }

    /** Returns whether the unit's export admits the host now. Any thread may call it. */
    boolean admits(String host) {
        Export current = export;
        return current != null && current.admits(host);
    }

    int lun() {
        return lun;
    }

    LunIdentity lunIdentity() {
        return lunIdentity;
    }

    /** Returns the volume, or null while it is offline. */
    @Nullable
    Volume volume() {
        return volume;
    }

    /**
     * Returns the state of the path to this unit through a port. An offline volume does not put the path in standby,
     * because hosts would then fail their I/O instead of waiting. The path to an offline Ceph image is non-optimized,
     * so that hosts prefer another gateway that may still serve the image.
     */
    PathState stateOn(Port port) {
        Volume online = volume;
        PathState offline = shared ? PathState.NON_OPTIMIZED : PathState.OPTIMIZED;
        return port.state().worseOf(online == null ? offline : online.pathState());
    }

    /**
     * Returns a port's relative port id, which is also its port group id. The id includes this gateway's number, so no
     * other gateway of the volume uses it.
     */
    int relativePortId(Port port) {
        return gatewayId * (Port.MAX_ID + 1) + port.id();
    }

    /** Returns the sense code with which a write must fail, or {@link Sense#NONE} if the unit is writable. */
    int writeProtectSense() {
        Volume online = volume;
        if (online != null && online.isReadOnly()) {
            return Sense.WRITE_PROTECTED;
        }
        return softwareProtected ? Sense.SOFTWARE_WRITE_PROTECTED : Sense.NONE;
    }

    boolean usesDescriptorSense() {
        return descriptorSense;
    }

    boolean isSoftwareProtected() {
        return softwareProtected;
    }

    /** Sets the D_SENSE and SWP bits of the Control mode page, and returns whether either has changed. */
    boolean setControlMode(boolean descriptorFormat, boolean writeProtect) {
        boolean changed = descriptorSense != descriptorFormat || softwareProtected != writeProtect;
        descriptorSense = descriptorFormat;
        softwareProtected = writeProtect;
        return changed;
    }

    int blockSize() {
        return attributes.blockSize();
    }

    long blocks() {
        return attributes.size() / attributes.blockSize();
    }

    /** Returns whether the volume is online and its store meets the condition. */
    boolean storeMatches(Predicate<Store> condition) {
        Volume online = volume;
        return online != null && condition.test(online.store());
    }

    String serial() {
        return serial;
    }

    byte[] naa() {
        return naa.clone();
    }

    boolean hasNaa(byte[] other) {
        return Arrays.equals(naa, other);
    }
}
