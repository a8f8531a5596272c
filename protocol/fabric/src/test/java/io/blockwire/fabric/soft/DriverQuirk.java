package io.blockwire.fabric.soft;

/** A way in which one RDMA device or its driver differs from the others, and which a {@link DeviceProfile} imitates. */
enum DriverQuirk {
    /** The device speaks iWARP, so a Send that finds no receive WR ends the connection. */
    IWARP,
    /** The local buffer of an RDMA Read needs remote write access. */
    READ_NEEDS_REMOTE_WRITE,
    /** The device reports type 2 memory windows. */
    CLAIMS_WINDOWS,
    /** Allocating a memory window fails, whatever the device reports. */
    REFUSES_WINDOWS,
    /** Posting a Send with Invalidate fails with EINVAL. */
    REFUSES_SEND_WITH_INVALIDATE,
    /** Posting any WR to a QP in the error state fails, and gives no flush completion. */
    REFUSES_POSTS_AFTER_ERROR,
    /** Refusing a QP sets no errno, so the caller sees the EOPNOTSUPP of its earlier attempt at an extended QP. */
    REFUSES_QP_WITHOUT_ERRNO,
    /** A post that fails returns a negative errno. */
    NEGATIVE_ERRNO,
    /** A QP with an SRQ never reports Last WQE Reached. */
    NEVER_REPORTS_DRAINED,
    /** Destroying a QP removes its unpolled completions from the CQ. */
    PURGES_COMPLETIONS
}
