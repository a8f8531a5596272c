package io.blockwire.target.scsi;

import io.blockwire.target.catalog.ExportTable;
import io.blockwire.target.config.PathState;
import io.blockwire.target.core.Port;
import io.blockwire.target.store.Store;
import io.blockwire.target.volume.Volume;
import io.blockwire.wire.scsi.Sense;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.Objects;
import java.util.UUID;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** A volume as SCSI hosts see it. It lasts for as long as one face has its LUN, online or not. */
final class LogicalUnit {
    /** What must not change under a host that has a LUN in use. */
    record LunIdentity(UUID identity, int blockSize) {
        static LunIdentity of(ExportTable.VolumeAttributes attributes) {
            return new LunIdentity(attributes.shownIdentity(), attributes.blockSize());
        }
    }

    final int lun;
    final LunIdentity lunIdentity;
    /** Null while it is offline. */
    volatile @Nullable Volume volume;

    volatile ExportTable.VolumeAttributes attributes;

    /** This target's among the volume's gateways, or 0. It stays while the volume is offline. */
    private volatile int seat;

    private volatile boolean shared;
    /** The two mode parameters that hosts can change. All SCSI hosts share them, and they are never saved. */
    volatile boolean descriptorSense;

    volatile boolean softwareProtect;

    /**
     * NAA 6, which is what hosts go by. We own no company id, so that part starts with 02, as a locally administered
     * one does. The rest is the end of the UUID.
     */
    private final byte[] naa;

    private final String serial;

    LogicalUnit(int lun, ExportTable.VolumeAttributes attributes) {
        this.lun = lun;
        this.attributes = attributes;
        lunIdentity = LunIdentity.of(attributes);
        String own = attributes.identity().toString().replace("-", "");
        serial = attributes.identifiers().serial().isEmpty()
                ? own
                : attributes.identifiers().serial();
        naa = HexFormat.of()
                .parseHex(
                        attributes.identifiers().naa().isEmpty()
                                ? "602" + own.substring(3)
                                : attributes.identifiers().naa());
    }

    /** Returns whether that changes the states of its paths. */
    boolean setVolume(@Nullable Volume next, boolean inCeph) {
        boolean changes = shared && !Objects.equals(volume, next);
        shared = inCeph;
        volume = next;
        if (next != null) {
            next.writeGuard().gatewayId().ifPresent(gateway -> seat = gateway.id());
        }
        return changes;
    }

    /** Hosts wait for a volume that is offline. Standby would fail their I/O, though another gateway may be better. */
    PathState stateOn(Port port) {
        Volume online = volume;
        PathState offline = shared ? PathState.NON_OPTIMIZED : PathState.OPTIMIZED;
        return port.state().atBest(online == null ? offline : online.pathState());
    }

    /** A listener's relative port id and its group's, which no other gateway of the volume uses. */
    int idOf(Port port) {
        return seat * (Port.MAX_ID + 1) + port.id();
    }

    /** The sense code that a write gets, if any. */
    int protection() {
        Volume online = volume;
        if (online != null && online.isReadOnly()) {
            return Sense.WRITE_PROTECTED;
        }
        return softwareProtect ? Sense.SOFTWARE_WRITE_PROTECTED : Sense.NONE;
    }

    /** Sets the D_SENSE and SWP bits of the control mode page. */
    void setControlMode(boolean descriptorFormat, boolean writeProtect) {
        descriptorSense = descriptorFormat;
        softwareProtect = writeProtect;
    }

    long blocks() {
        return attributes.size() / attributes.blockSize();
    }

    /** Whether it is online, and its store has that quality. */
    boolean storeIs(Predicate<Store> quality) {
        Volume online = volume;
        return online != null && quality.test(online.store());
    }

    String serial() {
        return serial;
    }

    byte[] naa() {
        return naa.clone();
    }

    boolean hasNaa(byte[] asked) {
        return Arrays.equals(naa, asked);
    }
}
