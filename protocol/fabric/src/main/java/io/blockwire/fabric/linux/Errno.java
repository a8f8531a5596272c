package io.blockwire.fabric.linux;

import io.blockwire.bindings.libc.libc_h;
import io.blockwire.fabric.FabricException;

/** The Linux errno values that Blockwire distinguishes, and their conversion to messages. Stateless. */
public final class Errno {
    public static final int EPERM = libc_h.EPERM();
    public static final int EINTR = libc_h.EINTR();
    public static final int EAGAIN = libc_h.EAGAIN();
    public static final int ENOMEM = libc_h.ENOMEM();
    public static final int EACCES = libc_h.EACCES();
    public static final int EBUSY = libc_h.EBUSY();
    public static final int ENODEV = libc_h.ENODEV();
    public static final int EINVAL = libc_h.EINVAL();
    public static final int ENOSYS = libc_h.ENOSYS();
    public static final int EOPNOTSUPP = libc_h.EOPNOTSUPP();
    public static final int EADDRINUSE = libc_h.EADDRINUSE();
    public static final int EADDRNOTAVAIL = libc_h.EADDRNOTAVAIL();
    public static final int ENOENT = libc_h.ENOENT();
    public static final int ENXIO = libc_h.ENXIO();
    public static final int EIO = libc_h.EIO();
    public static final int ENOSPC = libc_h.ENOSPC();
    public static final int EDQUOT = libc_h.EDQUOT();
    public static final int EFBIG = libc_h.EFBIG();
    public static final int EROFS = libc_h.EROFS();
    public static final int ETXTBSY = libc_h.ETXTBSY();
    public static final int ECANCELED = libc_h.ECANCELED();
    public static final int EMFILE = libc_h.EMFILE();

    public static final int ETIMEDOUT = libc_h.ETIMEDOUT();
    public static final int EILSEQ = libc_h.EILSEQ();
    public static final int ECONNREFUSED = libc_h.ECONNREFUSED();

    /** The error that Ceph returns to a blocklisted client. */
    public static final int ESHUTDOWN = libc_h.ESHUTDOWN();

    private Errno() {}

    public static String text(int errno) {
        return libc_h.strerror(errno).getString(0);
    }

    public static FabricException failure(String call, int errno) {
        return new FabricException(call + " failed: " + text(errno), errno);
    }
}
