package io.blockwire.target.scsi;

/** What a command does, whatever the length of its CDB, and what may stand in its way. */
enum CommandKind {
    TEST_UNIT_READY(Access.SHARED, Place.POLLER),
    START_STOP(Access.SHARED, Place.POLLER),
    READ(Access.READS, Place.POLLER),
    VERIFY(Access.READS, Place.POLLER),
    PRE_FETCH(Access.READS, Place.POLLER),
    LBA_STATUS(Access.READS, Place.POLLER),
    SYNCHRONIZE(Access.WRITES, Place.POLLER),
    WRITE(Access.CHANGES, Place.POLLER),
    WRITE_AND_VERIFY(Access.CHANGES, Place.POLLER),
    OR_WRITE(Access.CHANGES, Place.POLLER),
    COMPARE_AND_WRITE(Access.CHANGES, Place.POLLER),
    WRITE_SAME(Access.CHANGES, Place.POLLER),
    UNMAP(Access.CHANGES, Place.POLLER),
    /** The volume that it is sent to may only be its source. */
    EXTENDED_COPY(Access.WRITES, Place.POLLER),

    INQUIRY(Access.ALWAYS, Place.ANY_PATH),
    REPORT_LUNS(Access.ALWAYS, Place.ANY_PATH),
    REQUEST_SENSE(Access.ALWAYS, Place.ANY_PATH),
    PORT_GROUPS(Access.OFFLINE, Place.ANY_PATH),
    SUPPORTED_OPCODES(Access.OFFLINE, Place.ANY_PATH),
    SUPPORTED_MANAGEMENT(Access.OFFLINE, Place.ANY_PATH),
    READ_CAPACITY(Access.ANYONE, Place.ANY_PATH),
    /** Linux sends no flushes to a disk whose caching page it could not read, so a fenced host may read it. */
    MODE_SENSE(Access.SHARED, Place.ANY_PATH),
    MODE_SELECT(Access.WRITES, Place.ANY_PATH),
    RESERVE_IN(Access.SHARED, Place.ANY_PATH),
    RESERVE_OUT(Access.SHARED, Place.ANY_PATH),
    RESERVE(Access.ANYONE, Place.CONTROL),
    RELEASE(Access.ANYONE, Place.CONTROL),
    DEFECT_DATA(Access.READS, Place.CONTROL),
    COPY_RESULTS(Access.READS, Place.CONTROL);

    /** Each needs all that the ones before it need. */
    enum Access {
        /** It works without a logical unit, and reports no unit attention. */
        ALWAYS,
        /** It works while the volume is offline. */
        OFFLINE,
        /** No reservation bars it. */
        ANYONE,
        /** Only another host's RESERVE bars it. */
        SHARED,
        READS,
        WRITES,
        /** It changes blocks, so write protection bars it too. */
        CHANGES
    }

    /** Where it runs. */
    enum Place {
        POLLER,
        CONTROL,
        /** On the control plane, and even through a port in standby. */
        ANY_PATH
    }

    final Access access;
    final Place place;

    CommandKind(Access access, Place place) {
        this.access = access;
        this.place = place;
    }

    /** Whether it changes anything that they could notice. An EXTENDED COPY is judged by its destinations. */
    boolean concernsOtherHosts() {
        return access == Access.CHANGES || this == MODE_SELECT || this == RESERVE_OUT || this == RESERVE;
    }

    boolean changesReservations() {
        return this == RESERVE_OUT || this == RESERVE || this == RELEASE;
    }
}
