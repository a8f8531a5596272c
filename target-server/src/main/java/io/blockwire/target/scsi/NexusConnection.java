package io.blockwire.target.scsi;

import io.blockwire.target.admission.InflightLimit;
import io.blockwire.target.core.ConnectionHandle;
import io.blockwire.target.core.ControlQueue;

/**
 * One connection of an I_T nexus: an iSCSI session has one, and an SRP session has one for each RDMA channel. The
 * connections of a nexus may be on different pollers, so this class has all the state of a nexus that a poller
 * changes. The conductor (control-plane) thread creates it, and the connection's poller owns its task set and queues.
 */
public final class NexusConnection {
    private final Nexus nexus;
    private final ConnectionHandle handle;
    private final TaskSet taskSet;
    private final int number;
    private final int poller;
    private final InflightLimit copyInflightLimit;

    // Commands wait in these queues to go to the conductor (control-plane) thread. A change of reservations may wait
    // for a disk, so such commands have their own queue and do not delay the others.
    private final ControlQueue controlCommands = new ControlQueue(1);
    private final ControlQueue reservationCommands = new ControlQueue(1);

    NexusConnection(Nexus nexus, ConnectionHandle handle, TaskSet taskSet, int number) {
        this.nexus = nexus;
        this.handle = handle;
        this.taskSet = taskSet;
        this.number = number;
        poller = handle.pollerIndex();
        copyInflightLimit = nexus.service().copyInflightLimit(poller);
    }

    Nexus nexus() {
        return nexus;
    }

    ConnectionHandle handle() {
        return handle;
    }

    TaskSet taskSet() {
        return taskSet;
    }

    /** Returns the number of the nexus. The target numbers its nexuses from 1, in the order of their logins. */
    public int nexusNumber() {
        return nexus.number();
    }

    /** Returns the connection's number within its nexus, from 1. */
    public int number() {
        return number;
    }

    /** Returns whether another connection of the nexus has closed. Call it on the conductor (control-plane) thread. */
    public boolean hasLostAnother() {
        return nexus.hasLostConnection();
    }

    /** Records, on the conductor (control-plane) thread, that the closed connection's last command has finished. */
    public void onClosed() {
        nexus.onClosed(this);
    }

    /** Returns the index of the connection's poller. */
    int poller() {
        return poller;
    }

    /** Returns the queue in which a command of that type waits to go to the conductor (control-plane) thread. */
    ControlQueue controlQueueFor(CommandType type) {
        return type.changesReservations() ? reservationCommands : controlCommands;
    }

    /**
     * Returns the poller's limit on the bytes in flight for EXTENDED COPY. A copy may wait for the disk of any volume,
     * so it must not use up the limit of the volume that it was sent to.
     */
    InflightLimit copyInflightLimit() {
        return copyInflightLimit;
    }
}
