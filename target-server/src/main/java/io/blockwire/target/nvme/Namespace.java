package io.blockwire.target.nvme;

import io.blockwire.target.catalog.ExportTable;
import io.blockwire.target.config.Limits;
import io.blockwire.target.config.PathState;
import io.blockwire.target.core.Port;
import io.blockwire.target.volume.Volume;
import org.jspecify.annotations.Nullable;

/** A volume as NVMe hosts see it. It is replaced when the volume comes online, or is another. */
final class Namespace {
    /** The ANA groups. An offline volume is inaccessible, so that hosts hold their I/O for it. */
    static final int ONLINE_GROUP = 1;

    static final int OFFLINE_GROUP = 2;

    /** Each volume in Ceph has one of its own after those, since each may prefer another gateway. */
    static final int GROUPS = OFFLINE_GROUP + Limits.VOLUMES;

    final int nsid;
    final @Nullable Volume volume;

    /** Null while it is inactive: offline, and never seen. */
    volatile ExportTable.@Nullable VolumeAttributes attributes;

    Namespace(ExportTable.VolumeEntry volumeEntry) {
        nsid = volumeEntry.number();
        volume = volumeEntry.volume();
        attributes = volumeEntry.attributes();
    }

    int anaGroup() {
        return volume == null ? OFFLINE_GROUP : volume.writeGuard().isShared() ? OFFLINE_GROUP + nsid : ONLINE_GROUP;
    }

    PathState stateOn(Port port) {
        return volume == null ? PathState.INACCESSIBLE : port.state().atBest(volume.pathState());
    }
}
