package io.blockwire.target.scsi;

/**
 * A supported SCSI command, whatever the length of its CDB, with what the command requires and where it runs. {@link
 * CommandTable} maps CDBs to these constants. Immutable.
 */
enum CommandType {
    TEST_UNIT_READY(Requirement.NO_RESERVE_CONFLICT, RunsOn.POLLER),
    START_STOP_UNIT(Requirement.NO_RESERVE_CONFLICT, RunsOn.POLLER),
    READ(Requirement.READ_ACCESS, RunsOn.POLLER),
    VERIFY(Requirement.READ_ACCESS, RunsOn.POLLER),
    PRE_FETCH(Requirement.READ_ACCESS, RunsOn.POLLER),
    GET_LBA_STATUS(Requirement.READ_ACCESS, RunsOn.POLLER),
    SYNCHRONIZE_CACHE(Requirement.WRITE_ACCESS, RunsOn.POLLER),
    WRITE(Requirement.WRITABLE_MEDIUM, RunsOn.POLLER),
    WRITE_AND_VERIFY(Requirement.WRITABLE_MEDIUM, RunsOn.POLLER),
    ORWRITE(Requirement.WRITABLE_MEDIUM, RunsOn.POLLER),
    COMPARE_AND_WRITE(Requirement.WRITABLE_MEDIUM, RunsOn.POLLER),
    WRITE_SAME(Requirement.WRITABLE_MEDIUM, RunsOn.POLLER),
    UNMAP(Requirement.WRITABLE_MEDIUM, RunsOn.POLLER),
    /**
     * Reservations treat this command as a write. But the addressed logical unit may be write-protected, because it
     * might be only the copy's source. The conductor (control-plane) thread parses the parameter list, and the poller
     * then copies.
     */
    EXTENDED_COPY(Requirement.WRITE_ACCESS, RunsOn.POLLER),

    INQUIRY(Requirement.NONE, RunsOn.CONDUCTOR_EVEN_IN_STANDBY),
    REPORT_LUNS(Requirement.NONE, RunsOn.CONDUCTOR_EVEN_IN_STANDBY),
    REQUEST_SENSE(Requirement.NONE, RunsOn.CONDUCTOR_EVEN_IN_STANDBY),
    REPORT_TARGET_PORT_GROUPS(Requirement.LOGICAL_UNIT, RunsOn.CONDUCTOR_EVEN_IN_STANDBY),
    REPORT_SUPPORTED_OPCODES(Requirement.LOGICAL_UNIT, RunsOn.CONDUCTOR_EVEN_IN_STANDBY),
    REPORT_SUPPORTED_TASK_MANAGEMENT(Requirement.LOGICAL_UNIT, RunsOn.CONDUCTOR_EVEN_IN_STANDBY),
    READ_CAPACITY(Requirement.ONLINE_VOLUME, RunsOn.CONDUCTOR_EVEN_IN_STANDBY),
    /**
     * Even a host that a persistent reservation excludes may send MODE SENSE, because Linux sends no flushes to a disk
     * whose Caching page it could not read.
     */
    MODE_SENSE(Requirement.NO_RESERVE_CONFLICT, RunsOn.CONDUCTOR_EVEN_IN_STANDBY),
    MODE_SELECT(Requirement.WRITE_ACCESS, RunsOn.CONDUCTOR_EVEN_IN_STANDBY),
    PERSISTENT_RESERVE_IN(Requirement.NO_RESERVE_CONFLICT, RunsOn.CONDUCTOR_EVEN_IN_STANDBY),
    PERSISTENT_RESERVE_OUT(Requirement.NO_RESERVE_CONFLICT, RunsOn.CONDUCTOR_EVEN_IN_STANDBY),
    RESERVE(Requirement.ONLINE_VOLUME, RunsOn.CONDUCTOR),
    RELEASE(Requirement.ONLINE_VOLUME, RunsOn.CONDUCTOR),
    READ_DEFECT_DATA(Requirement.READ_ACCESS, RunsOn.CONDUCTOR),
    RECEIVE_COPY_RESULTS(Requirement.READ_ACCESS, RunsOn.CONDUCTOR);

    /** What must be true for a command to run. Each requirement includes all those above it. */
    enum Requirement {
        /** The command runs even if its LUN has no logical unit, and a pending unit attention does not fail it. */
        NONE,
        /** The logical unit exists, though its volume may be offline. */
        LOGICAL_UNIT,
        /** The volume is online. Reservations are not checked. */
        ONLINE_VOLUME,
        /** Requires that no other host holds an SPC-2 RESERVE. Persistent reservations are not checked. */
        NO_RESERVE_CONFLICT,
        /** Requires that the persistent reservation, if there is one, lets the host read. */
        READ_ACCESS,
        /** Requires that the persistent reservation, if there is one, lets the host write. */
        WRITE_ACCESS,
        /** Requires that the logical unit is not write-protected. Commands that change blocks have this requirement. */
        WRITABLE_MEDIUM
    }

    /** Which thread executes a command, and whether a port in the ALUA standby state accepts it. */
    enum RunsOn {
        POLLER,
        CONDUCTOR,
        CONDUCTOR_EVEN_IN_STANDBY
    }

    private final Requirement requirement;
    private final RunsOn runsOn;

    CommandType(Requirement requirement, RunsOn runsOn) {
        this.requirement = requirement;
        this.runsOn = runsOn;
    }

    Requirement requirement() {
        return requirement;
    }

    boolean runsOnConductor() {
        return runsOn != RunsOn.POLLER;
    }

    boolean isAllowedInStandby() {
        return runsOn == RunsOn.CONDUCTOR_EVEN_IN_STANDBY;
    }

    boolean changesBlocks() {
        return requirement == Requirement.WRITABLE_MEDIUM;
    }

    /**
     * Returns whether the command changes anything that other hosts could notice. A read-only host may not send such a
     * command. For EXTENDED COPY, each destination is checked instead.
     */
    boolean affectsOtherHosts() {
        return changesBlocks() || this == MODE_SELECT || this == PERSISTENT_RESERVE_OUT || this == RESERVE;
    }

    boolean changesReservations() {
        return this == PERSISTENT_RESERVE_OUT || this == RESERVE || this == RELEASE;
    }
}
