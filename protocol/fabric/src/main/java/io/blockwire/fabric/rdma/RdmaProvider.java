package io.blockwire.fabric.rdma;

import io.blockwire.fabric.Resource;
import java.util.List;

/**
 * An implementation of RDMA, which supplies devices and connection managers. Any thread may
 * use it. Close the provider after everything that was created from it.
 */
public interface RdmaProvider extends Resource {
    String name();

    /** Returns the devices that are present, and throws if there is none. A device is the same object on every call. */
    List<RdmaDevice> devices();

    /** Detects devices that were removed, and closes each of them once it is unused. Call this about once a second. */
    default void rescan() {}

    ConnectionManager openManager();
}
