package io.blockwire.target.error;

import io.blockwire.fabric.linux.Errno;

/**
 * The kinds of {@link TargetException}, distinguished by what the caller can do about the failure. A constant's name,
 * in lower case, is an error code of the API, so it must not change.
 */
public enum ErrorCode {
    /**
     * The request cannot be carried out as it stands, such as a request to serve a volume that is smaller than a block.
     */
    INVALID,
    /** A file, folder, device, address, daemon, storage, volume, snapshot or job does not exist. */
    NOT_FOUND,
    /** Another volume, process or gateway is using the store, address or folder. */
    IN_USE,
    /** The target's user lacks a permission. */
    NOT_PERMITTED,
    /**
     * The change would take a volume, or write access, from an attached host. It can be repeated with {@code --force}.
     */
    NEEDS_FORCE,
    /**
     * A store is not what was served there before, or has lost data. The operator must restore the store, or name its
     * volume with {@code --accept}.
     */
    STORE_CHANGED,
    /**
     * A volume or snapshot of that name exists with other settings, or the name belongs to an export or to another
     * storage.
     */
    NAME_TAKEN,
    /** Another operation is running on the volume. The same request may succeed once that has ended. */
    BUSY,
    /** A storage is full, or has reached its limit on overcommit. */
    NO_SPACE,
    /** The job was cancelled, and has been undone. */
    CANCELLED,
    /** The caller has sent too many requests, or has too many jobs running. The same request may succeed later. */
    TOO_MANY_REQUESTS,
    /** Memory, descriptors, disk space or another limited resource has run out. */
    EXHAUSTED,
    /** A disk, a device or Ceph does not answer, or the target is stopping. The same request may succeed later. */
    UNAVAILABLE,
    /** Saved state is damaged, or was written by a newer release. */
    BAD_STATE,
    /** Any other failure of the operating system or of a library. */
    SYSTEM;

    /** Returns the code for an errno. An unknown errno, or 0, gives {@link #SYSTEM}. */
    static ErrorCode ofErrno(int errno) {
        if (errno == Errno.ENOENT || errno == Errno.ENODEV || errno == Errno.ENXIO || errno == Errno.EADDRNOTAVAIL) {
            return NOT_FOUND;
        } else if (errno == Errno.EBUSY || errno == Errno.EADDRINUSE) {
            return IN_USE;
        } else if (errno == Errno.EPERM || errno == Errno.EACCES || errno == Errno.EROFS) {
            return NOT_PERMITTED;
        } else if (errno == Errno.ENOSPC || errno == Errno.EDQUOT || errno == Errno.ENOMEM || errno == Errno.EMFILE) {
            return EXHAUSTED;
        } else if (errno == Errno.ETIMEDOUT || errno == Errno.ESHUTDOWN) {
            return UNAVAILABLE;
        } else if (errno == Errno.EFBIG) {
            return INVALID; // the size asked for is more than the file system allows for one file
        }
        return SYSTEM;
    }
}
