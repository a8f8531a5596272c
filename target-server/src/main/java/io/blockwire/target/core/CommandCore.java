package io.blockwire.target.core;

import io.blockwire.target.catalog.ExportTable;
import java.util.List;

/** The control plane of one command set, NVMe or SCSI, as the rest of the target drives it. The conductor owns it. */
public interface CommandCore {
    /** Serves these exports on these ports from now on. Hosts that the change does not concern notice nothing. */
    void update(ExportTable exportTable, List<Port> ports);

    /** Tells hosts that the port's ANA or ALUA state has changed. */
    void onPathChange(Port port);

    /** Tells hosts that the ANA or ALUA state of volume {@code number} of the export with that NQN has changed. */
    void onPathChange(String nqn, int number);

    /** Ends every controller or session of the export with that NQN. */
    void disconnect(String nqn, String cause);

    /** Lists the controllers or sessions that are attached to an export. */
    List<HostAttachment> attachments();

    /** Runs the core's timers. It is called ten times a second. */
    default void tick() {}
}
