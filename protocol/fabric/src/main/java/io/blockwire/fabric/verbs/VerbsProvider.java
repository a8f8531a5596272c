package io.blockwire.fabric.verbs;

import io.blockwire.bindings.rdma.librdmacm_h;
import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.fabric.linux.Platform;
import io.blockwire.fabric.rdma.ConnectionManager;
import io.blockwire.fabric.rdma.PathSettings;
import io.blockwire.fabric.rdma.RdmaDevice;
import io.blockwire.fabric.rdma.RdmaProvider;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** The provider for the kernel's RDMA devices. Thread-safe: all state is in {@link VerbsDeviceRegistry}. */
public final class VerbsProvider implements RdmaProvider {
    private static final String ALTERNATIVES = "use --rdma-provider soft, or an nvme+tcp:// address";

    private VerbsProvider() {}

    /** Loads libibverbs and librdmacm. Throws, with the remedy, if the libraries are missing or there is no device. */
    public static VerbsProvider open() {
        Platform.check();
        if (!kernelHasDevice()) {
            throw new FabricException("this machine has no RDMA device; " + ALTERNATIVES, Errno.ENODEV);
        }
        try {
            MemorySegment _ = librdmacm_h.rdma_get_devices$address();
        } catch (LinkageError e) {
            throw new FabricException(
                    "cannot load librdmacm.so.1; install librdmacm1 and ibverbs-providers, or " + ALTERNATIVES,
                    Errno.ENODEV);
        }
        VerbsProvider provider = new VerbsProvider();
        List<RdmaDevice> _ = provider.devices();
        return provider;
    }

    /** Returns whether sysfs lists any RDMA device. This loads no library. */
    public static boolean kernelHasDevice() {
        try (Stream<Path> devices = Files.list(VerbsDevice.SYSFS)) {
            return devices.findAny().isPresent();
        } catch (IOException e) {
            return false;
        }
    }

    @Override
    public String name() {
        return "verbs";
    }

    @Override
    public List<RdmaDevice> devices() {
        List<RdmaDevice> devices = List.copyOf(VerbsDeviceRegistry.scan());
        if (devices.isEmpty()) {
            throw new FabricException(
                    "no RDMA device can be opened; install ibverbs-providers, run `modprobe rdma_ucm`,"
                            + " and check this user's access to /dev/infiniband",
                    Errno.ENODEV);
        }
        return devices;
    }

    @Override
    public void rescan() {
        List<VerbsDevice> _ = VerbsDeviceRegistry.scan();
    }

    @Override
    public ConnectionManager openManager(PathSettings path) {
        return new VerbsConnectionManager(path);
    }

    /** Does nothing. The whole process shares the devices, and librdmacm never closes a device that is present. */
    @Override
    public void close() {}
}
