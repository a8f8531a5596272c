package io.blockwire.target.nvme;

import io.blockwire.target.catalog.ExportTable;
import io.blockwire.target.config.Limits;
import io.blockwire.target.config.PathState;
import io.blockwire.target.core.Port;
import io.blockwire.target.volume.Volume;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A volume as NVMe hosts see it, with its NSID and ANA group (NVMe 1.4, "Namespaces" and "Asymmetric Namespace Access
 * Reporting"). The conductor (control-plane) thread updates it, and any thread may read it. A new object takes its
 * place when the volume goes online or offline, or is replaced.
 */
final class Namespace {
    /** The ANA group of online volumes that no other gateway serves. */
    private static final int ONLINE_GROUP = 1;

    /**
     * The ANA group of offline volumes. Its state is Inaccessible, so hosts queue their I/O until the volume is back.
     */
    private static final int OFFLINE_GROUP = 2;

    /**
     * The number of ANA groups. There is one for online volumes and one for offline volumes. In addition, each Ceph
     * volume has a group of its own, because each such volume may prefer a different gateway.
     */
    static final int ANA_GROUPS = OFFLINE_GROUP + Limits.VOLUMES;

    final int nsid;

    /** The volume, or null while it is offline. */
    final @Nullable Volume volume;

    private volatile ExportTable.@Nullable VolumeAttributes attributes;

    private volatile int anaGroup;

    Namespace(ExportTable.VolumeEntry entry) {
        nsid = entry.number();
        volume = entry.volume();
        anaGroup = anaGroupOf(entry);
        attributes = entry.attributes();
    }

    /** Returns the volume's last known size and identifiers, or null if the namespace is not active. */
    ExportTable.@Nullable VolumeAttributes attributes() {
        return attributes;
    }

    /** Returns whether hosts see the namespace. It is inactive only if its volume has never been online. */
    boolean isActive() {
        return attributes != null;
    }

    /** Takes the volume's size and other attributes from a newer export table. Returns whether they have changed. */
    boolean update(ExportTable.VolumeEntry entry) {
        boolean changed = !Objects.equals(attributes, entry.attributes()) || anaGroup != anaGroupOf(entry);
        anaGroup = anaGroupOf(entry);
        attributes = entry.attributes();
        return changed;
    }

    /** Returns the ANA group, which changes if the volume is moved into or out of Ceph. */
    int anaGroup() {
        return anaGroup;
    }

    private static int anaGroupOf(ExportTable.VolumeEntry entry) {
        return entry.volume() == null
                ? OFFLINE_GROUP
                : entry.spec().image() != null ? OFFLINE_GROUP + entry.number() : ONLINE_GROUP;
    }

    /** Returns the ANA state through a port, which is the worse of the port's state and the volume's state. */
    PathState anaStateOn(Port port) {
        return volume == null ? PathState.INACCESSIBLE : port.state().worseOf(volume.pathState());
    }
}
