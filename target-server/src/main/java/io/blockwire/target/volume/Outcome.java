package io.blockwire.target.volume;

import io.blockwire.fabric.linux.Errno;

/** The result of an operation on a volume. The NVMe code and the SCSI code each map it to their own status. */
public enum Outcome {
    OK,
    /** A compare found other data than the host expected. */
    MISCOMPARE,
    /** A reservation forbids the operation. */
    CONFLICT,
    /** The command was aborted, or its connection closed, before the operation had finished. */
    CANCELLED,
    /** The volume has been removed, or is being closed. */
    REMOVED,
    /**
     * The volume cannot be reached through this target: its image was truncated, or this gateway is fenced or cut off
     * from Ceph.
     */
    INACCESSIBLE,
    /**
     * The write was not carried out, because write ownership (one gateway's sole right to write the image) has moved to
     * or from this gateway since the command arrived.
     */
    PATH_CHANGED,
    NO_SPACE,
    READ_ERROR,
    WRITE_ERROR,
    READ_ONLY,
    /** The kernel was short of a resource, or interrupted the operation. The host should retry. */
    TRANSIENT_ERROR;

    /** Returns the outcome for the errno of a failed store request. */
    static Outcome of(int errno, boolean reading) {
        if (errno == Errno.ENOMEM || errno == Errno.EAGAIN || errno == Errno.EINTR || errno == Errno.ECANCELED) {
            return TRANSIENT_ERROR;
        } else if (errno == Errno.ESHUTDOWN) {
            return INACCESSIBLE;
        } else if (reading) {
            return READ_ERROR;
        } else if (errno == Errno.ENOSPC || errno == Errno.EDQUOT || errno == Errno.EFBIG) {
            return NO_SPACE;
        }
        return errno == Errno.EROFS || errno == Errno.EPERM ? READ_ONLY : WRITE_ERROR;
    }
}
