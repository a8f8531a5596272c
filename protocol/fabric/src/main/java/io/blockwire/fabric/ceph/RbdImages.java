package io.blockwire.fabric.ceph;

import io.blockwire.bindings.ceph.ceph_h;
import io.blockwire.bindings.ceph.librbd_h;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.fabric.linux.Memory;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.function.BiConsumer;
import java.util.function.ToIntBiFunction;

/**
 * Creates, snapshots, clones and removes the images of one pool. In a full pool these calls fail, where a write to an
 * open image would wait. Immutable, and every method may block.
 *
 * @param pool a {@code rados_ioctx_t} that is used for no volume's I/O
 */
public record RbdImages(MemorySegment pool) {
    /** With this format of clone, the parent snapshot needs no protection, and can be removed while it has clones. */
    private static final int CLONE_FORMAT = 2;

    /** Creates an image with the pool's default features. */
    public void create(String name, long size) {
        withOptions((arena, options) -> Librados.checked(
                "creating the image", librbd_h.rbd_create4(pool, arena.allocateFrom(name), size, options)));
    }

    /** Creates an image that shares its data with a snapshot. */
    public void cloneSnapshot(String image, String snapshot, String name) {
        withOptions((arena, options) -> {
            Librados.checked(
                    "choosing the clone's format",
                    librbd_h.rbd_image_options_set_uint64(
                            options, ceph_h.RBD_IMAGE_OPTION_CLONE_FORMAT(), CLONE_FORMAT));
            Librados.checked(
                    "cloning the snapshot",
                    librbd_h.rbd_clone3(
                            pool,
                            arena.allocateFrom(image),
                            arena.allocateFrom(snapshot),
                            pool,
                            arena.allocateFrom(name),
                            options));
        });
    }

    private static void withOptions(BiConsumer<Arena, MemorySegment> work) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment out = arena.allocate(ValueLayout.ADDRESS);
            librbd_h.rbd_image_options_create(out);
            try {
                work.accept(arena, out.get(ValueLayout.ADDRESS, 0));
            } finally {
                librbd_h.rbd_image_options_destroy(out.get(ValueLayout.ADDRESS, 0));
            }
        }
    }

    /** Takes a snapshot. If another client has the image's exclusive lock, librbd asks that client to take it. */
    public void createSnapshot(String image, String snapshot) {
        Librados.checked(
                "taking the snapshot",
                onImage(image, (arena, handle) -> librbd_h.rbd_snap_create(handle, arena.allocateFrom(snapshot))));
    }

    /** Removes a snapshot, if it exists. Ceph keeps its data for as long as it has clones. */
    public void removeSnapshot(String image, String snapshot) {
        checkedUnlessMissing(
                "removing the snapshot",
                onImage(image, (arena, handle) -> librbd_h.rbd_snap_remove(handle, arena.allocateFrom(snapshot))));
    }

    /** Frees the data of an image, if it exists, and leaves its snapshots and their clones as they are. */
    public void empty(String image) {
        checkedUnlessMissing("emptying the image", onImage(image, (_, handle) -> (int) Librbd.RESIZE2
                .call(handle.address(), 0, 1, Librbd.IGNORE_PROGRESS, 0)
                .value()));
    }

    /**
     * Removes an image, if it exists. If it has clones, it goes to Ceph's trash, and is removed with the last of them.
     */
    public void remove(String image) {
        try (Arena arena = Arena.ofConfined()) {
            checkedUnlessMissing("removing the image", librbd_h.rbd_remove(pool, arena.allocateFrom(image)));
        }
    }

    private static void checkedUnlessMissing(String action, int result) {
        Librados.checked(action, result == -Errno.ENOENT ? 0 : result);
    }

    /** Opens an image for one call. Returns the call's result, or the negated errno of the opening. */
    private int onImage(String image, ToIntBiFunction<Arena, MemorySegment> call) {
        try (Arena arena = Arena.ofConfined()) {
            long out = Librados.outParameter(arena);
            int opened = (int) Librbd.OPEN
                    .call(pool.address(), Librados.cString(arena, image), out, 0)
                    .value();
            if (opened != 0) {
                return opened;
            }
            try {
                return call.applyAsInt(arena, MemorySegment.ofAddress(Memory.getLong(out)));
            } finally {
                Librbd.CLOSE.call(Memory.getLong(out));
            }
        }
    }
}
