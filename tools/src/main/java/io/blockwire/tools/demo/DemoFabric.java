package io.blockwire.tools.demo;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.linux.Platform;
import io.blockwire.fabric.linux.SocketAddresses;
import io.blockwire.fabric.provider.RdmaProviderKind;
import io.blockwire.fabric.rdma.RdmaProvider;
import io.blockwire.fabric.verbs.VerbsProvider;
import io.blockwire.tools.host.RdmaDeviceAddresses;
import io.blockwire.wire.text.Address;
import java.net.InetSocketAddress;
import java.util.Optional;

/**
 * The RDMA provider and address that the demo uses: an RDMA device if one is usable, and otherwise software iWARP on
 * loopback. Immutable; the caller closes the provider.
 *
 * @param explanation the reason for the choice, which is shown to the user
 */
record DemoFabric(RdmaProvider provider, Address address, String explanation) {
    private static final Address LOOPBACK = new Address(Address.Scheme.NVME_RDMA, "127.0.0.1", 0);

    static DemoFabric choose() {
        Platform.check();
        if (!VerbsProvider.kernelHasDevice()) {
            return soft("this machine has no RDMA device");
        }
        try {
            return onDevice(RdmaProviderKind.VERBS.open())
                    .orElseGet(() -> soft("no RDMA device here has an IPv4 address"));
        } catch (FabricException e) {
            return soft(String.valueOf(e.getMessage()));
        }
    }

    private static DemoFabric soft(String why) {
        return new DemoFabric(
                RdmaProviderKind.SOFT.open(),
                LOOPBACK,
                "iWARP in software, over loopback TCP, so the figures do not reflect RDMA hardware: " + why);
    }

    /** Selects the first RDMA device that has an IPv4 address, if there is one. */
    private static Optional<DemoFabric> onDevice(RdmaProvider verbs) {
        return Optional.ofNullable(RdmaDeviceAddresses.of(verbs).firstEntry())
                .map(first -> new DemoFabric(
                        verbs,
                        SocketAddresses.numeric(Address.Scheme.NVME_RDMA, new InetSocketAddress(first.getValue(), 0)),
                        "device " + first.getKey()));
    }
}
