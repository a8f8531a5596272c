package io.blockwire.target.core;

import io.blockwire.target.catalog.ExportUpdate;
import java.util.List;

/**
 * The control plane of one command set, NVMe or SCSI, as the rest of the target drives it. The conductor
 * (control-plane) thread owns it.
 */
public interface CommandCore {
    /**
     * Applies a change of the exports, which are served on these ports. Hosts that the change does not concern notice
     * nothing.
     */
    void update(ExportUpdate update, List<Port> ports);

    /** Tells hosts that the port's ANA or ALUA state has changed. */
    void onPathChange(Port port);

    /**
     * Tells hosts that the ANA or ALUA state of a volume has changed. {@code number} is the volume's number (its NSID)
     * in the export {@code nqn}.
     */
    void onPathChange(String nqn, int number);

    /** Ends every controller or session of the export with that NQN. */
    void disconnect(String nqn, String cause);

    /** Lists the controllers or sessions that are attached to an export. */
    List<HostAttachment> attachments();

    /** Runs the command set's timers. It is called ten times a second. */
    default void tick() {}

    /** Returns whether a timer that must run on time could expire by then. */
    default boolean hasTimerDueBy(long ns) {
        return false;
    }
}
