package io.blockwire.fabric.rdma;

import io.blockwire.fabric.Resource;
import java.util.List;

/** A source of RDMA devices and connections. Close it after everything that was made from it. */
public interface RdmaProvider extends Resource {
    String name();

    /** Those that are present; it throws if none is. A device is the same object on every call. */
    List<RdmaDevice> devices();

    /** Notices devices that have gone, and lets go of those that nothing uses. Call it about once a second. */
    default void rescan() {}

    ConnectionManager openManager();
}
