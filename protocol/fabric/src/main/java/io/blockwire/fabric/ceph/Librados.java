package io.blockwire.fabric.ceph;

import io.blockwire.bindings.ceph.librados_h;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.fabric.linux.NativeFunction;
import java.lang.foreign.Arena;
import java.lang.foreign.ValueLayout;

/** The functions of librados, with helpers for calling them. Initialising this class loads the library. Stateless. */
final class Librados {
    static final NativeFunction CREATE2 = NativeFunction.of(
            "rados_create2", librados_h.rados_create2$address(), librados_h.rados_create2$descriptor());
    static final NativeFunction CONF_READ_FILE = NativeFunction.of(
            "rados_conf_read_file",
            librados_h.rados_conf_read_file$address(),
            librados_h.rados_conf_read_file$descriptor());
    static final NativeFunction CONF_PARSE_ENV = NativeFunction.of(
            "rados_conf_parse_env",
            librados_h.rados_conf_parse_env$address(),
            librados_h.rados_conf_parse_env$descriptor());
    static final NativeFunction CONF_SET = NativeFunction.of(
            "rados_conf_set", librados_h.rados_conf_set$address(), librados_h.rados_conf_set$descriptor());
    static final NativeFunction CONNECT = NativeFunction.of(
            "rados_connect", librados_h.rados_connect$address(), librados_h.rados_connect$descriptor());
    static final NativeFunction SHUTDOWN = NativeFunction.of(
            "rados_shutdown", librados_h.rados_shutdown$address(), librados_h.rados_shutdown$descriptor());
    static final NativeFunction CLUSTER_FSID = NativeFunction.of(
            "rados_cluster_fsid", librados_h.rados_cluster_fsid$address(), librados_h.rados_cluster_fsid$descriptor());
    static final NativeFunction GETADDRS = NativeFunction.of(
            "rados_getaddrs", librados_h.rados_getaddrs$address(), librados_h.rados_getaddrs$descriptor());
    static final NativeFunction BUFFER_FREE = NativeFunction.of(
            "rados_buffer_free", librados_h.rados_buffer_free$address(), librados_h.rados_buffer_free$descriptor());
    static final NativeFunction BLOCKLIST_ADD = NativeFunction.of(
            "rados_blocklist_add",
            librados_h.rados_blocklist_add$address(),
            librados_h.rados_blocklist_add$descriptor());
    static final NativeFunction IOCTX_CREATE = NativeFunction.of(
            "rados_ioctx_create", librados_h.rados_ioctx_create$address(), librados_h.rados_ioctx_create$descriptor());
    static final NativeFunction IOCTX_DESTROY = NativeFunction.of(
            "rados_ioctx_destroy",
            librados_h.rados_ioctx_destroy$address(),
            librados_h.rados_ioctx_destroy$descriptor());
    static final NativeFunction IOCTX_GET_ID = NativeFunction.of(
            "rados_ioctx_get_id", librados_h.rados_ioctx_get_id$address(), librados_h.rados_ioctx_get_id$descriptor());
    static final NativeFunction IOCTX_SET_NAMESPACE = NativeFunction.of(
            "rados_ioctx_set_namespace",
            librados_h.rados_ioctx_set_namespace$address(),
            librados_h.rados_ioctx_set_namespace$descriptor());
    static final NativeFunction CREATE_WRITE_OP = NativeFunction.of(
            "rados_create_write_op",
            librados_h.rados_create_write_op$address(),
            librados_h.rados_create_write_op$descriptor());
    static final NativeFunction WRITE_OP_CREATE = NativeFunction.of(
            "rados_write_op_create",
            librados_h.rados_write_op_create$address(),
            librados_h.rados_write_op_create$descriptor());
    static final NativeFunction WRITE_OP_OMAP_CMP = NativeFunction.of(
            "rados_write_op_omap_cmp",
            librados_h.rados_write_op_omap_cmp$address(),
            librados_h.rados_write_op_omap_cmp$descriptor());
    static final NativeFunction WRITE_OP_OMAP_SET2 = NativeFunction.of(
            "rados_write_op_omap_set2",
            librados_h.rados_write_op_omap_set2$address(),
            librados_h.rados_write_op_omap_set2$descriptor());
    static final NativeFunction WRITE_OP_OPERATE = NativeFunction.of(
            "rados_write_op_operate",
            librados_h.rados_write_op_operate$address(),
            librados_h.rados_write_op_operate$descriptor());
    static final NativeFunction RELEASE_WRITE_OP = NativeFunction.of(
            "rados_release_write_op",
            librados_h.rados_release_write_op$address(),
            librados_h.rados_release_write_op$descriptor());
    static final NativeFunction CREATE_READ_OP = NativeFunction.of(
            "rados_create_read_op",
            librados_h.rados_create_read_op$address(),
            librados_h.rados_create_read_op$descriptor());
    static final NativeFunction READ_OP_OMAP_GET_VALS_BY_KEYS = NativeFunction.of(
            "rados_read_op_omap_get_vals_by_keys",
            librados_h.rados_read_op_omap_get_vals_by_keys$address(),
            librados_h.rados_read_op_omap_get_vals_by_keys$descriptor());
    static final NativeFunction READ_OP_OPERATE = NativeFunction.of(
            "rados_read_op_operate",
            librados_h.rados_read_op_operate$address(),
            librados_h.rados_read_op_operate$descriptor());
    static final NativeFunction RELEASE_READ_OP = NativeFunction.of(
            "rados_release_read_op",
            librados_h.rados_release_read_op$address(),
            librados_h.rados_release_read_op$descriptor());
    static final NativeFunction OMAP_GET_NEXT2 = NativeFunction.of(
            "rados_omap_get_next2",
            librados_h.rados_omap_get_next2$address(),
            librados_h.rados_omap_get_next2$descriptor());
    static final NativeFunction OMAP_GET_END = NativeFunction.of(
            "rados_omap_get_end", librados_h.rados_omap_get_end$address(), librados_h.rados_omap_get_end$descriptor());
    static final NativeFunction WAIT_FOR_LATEST_OSDMAP = NativeFunction.of(
            "rados_wait_for_latest_osdmap",
            librados_h.rados_wait_for_latest_osdmap$address(),
            librados_h.rados_wait_for_latest_osdmap$descriptor());

    static final NativeFunction READ_OP_OMAP_GET_KEYS2 = NativeFunction.of(
            "rados_read_op_omap_get_keys2",
            librados_h.rados_read_op_omap_get_keys2$address(),
            librados_h.rados_read_op_omap_get_keys2$descriptor());
    static final NativeFunction WRITE_OP_OMAP_RM_KEYS2 = NativeFunction.of(
            "rados_write_op_omap_rm_keys2",
            librados_h.rados_write_op_omap_rm_keys2$address(),
            librados_h.rados_write_op_omap_rm_keys2$descriptor());

    private Librados() {}

    /**
     * Calls a Ceph function and returns its result. A negative result is a negated errno, and is thrown as
     * "{@code action} failed".
     */
    static long checked(String action, NativeFunction function, long... arguments) {
        return checked(action, function.call(arguments).value());
    }

    /** Returns the result of a Ceph function, or throws "{@code action} failed" if it is a negated errno. */
    static long checked(String action, long result) {
        if (result < 0) {
            throw Errno.failure(action, (int) -result);
        }
        return result;
    }

    /** Returns the address of a new C string, or NULL if {@code text} is empty. */
    static long cString(Arena arena, String text) {
        return text.isEmpty() ? 0 : arena.allocateFrom(text).address();
    }

    /**
     * Allocates 8 bytes for a pointer or number that a function returns through an argument, and returns the address.
     */
    static long outParameter(Arena arena) {
        return arena.allocate(ValueLayout.JAVA_LONG).address();
    }
}
