package io.blockwire.fabric.ceph;

import io.blockwire.bindings.ceph.librbd_h;
import io.blockwire.bindings.ceph.librbd_progress_fn_t;
import io.blockwire.fabric.linux.NativeFunction;
import java.lang.foreign.Arena;

/**
 * The functions of librbd that open and manage images, all of which may block. Initialising this class loads the
 * library. Stateless.
 */
final class Librbd {
    static final NativeFunction OPEN =
            NativeFunction.of("rbd_open", librbd_h.rbd_open$address(), librbd_h.rbd_open$descriptor());
    static final NativeFunction CLOSE =
            NativeFunction.of("rbd_close", librbd_h.rbd_close$address(), librbd_h.rbd_close$descriptor());
    static final NativeFunction GET_ID =
            NativeFunction.of("rbd_get_id", librbd_h.rbd_get_id$address(), librbd_h.rbd_get_id$descriptor());
    static final NativeFunction SNAP_GET_ID = NativeFunction.of(
            "rbd_snap_get_id", librbd_h.rbd_snap_get_id$address(), librbd_h.rbd_snap_get_id$descriptor());
    static final NativeFunction GET_SIZE =
            NativeFunction.of("rbd_get_size", librbd_h.rbd_get_size$address(), librbd_h.rbd_get_size$descriptor());
    static final NativeFunction RESIZE2 =
            NativeFunction.of("rbd_resize2", librbd_h.rbd_resize2$address(), librbd_h.rbd_resize2$descriptor());
    static final NativeFunction CONFIG_IMAGE_LIST = NativeFunction.of(
            "rbd_config_image_list",
            librbd_h.rbd_config_image_list$address(),
            librbd_h.rbd_config_image_list$descriptor());
    static final NativeFunction CONFIG_IMAGE_LIST_CLEANUP = NativeFunction.of(
            "rbd_config_image_list_cleanup",
            librbd_h.rbd_config_image_list_cleanup$address(),
            librbd_h.rbd_config_image_list_cleanup$descriptor());

    /** A progress callback that does nothing. librbd calls the callback without checking it for NULL. */
    static final long IGNORE_PROGRESS =
            librbd_progress_fn_t.allocate((_, _, _) -> 0, Arena.global()).address();

    private Librbd() {}
}
