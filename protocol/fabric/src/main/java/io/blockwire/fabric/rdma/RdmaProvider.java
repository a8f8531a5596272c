package io.blockwire.fabric.rdma;

import io.blockwire.fabric.Resource;
import java.util.List;

/**
 * An implementation of RDMA, which supplies devices and connection managers. Any thread may
 * use it. Close the provider after everything that was created from it.
 */
public interface RdmaProvider extends Resource {
    String name();

    /**
     * Returns the RDMA devices that are present, and throws if there is none. Every call returns the same object for
     * the same device.
     */
    List<RdmaDevice> devices();

    /**
     * Detects RDMA devices that were removed, and closes each of them once it is unused. Call this about once a second.
     */
    default void rescan() {}

    /** Opens a connection manager that applies {@code path} to its listeners and to the connections it initiates. */
    ConnectionManager openManager(PathSettings path);

    default ConnectionManager openManager() {
        return openManager(PathSettings.DEFAULT);
    }
}
