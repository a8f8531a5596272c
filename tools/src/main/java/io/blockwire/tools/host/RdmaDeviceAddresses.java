package io.blockwire.tools.host;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.rdma.ConnectionManager;
import io.blockwire.fabric.rdma.RdmaProvider;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.SequencedMap;

/**
 * Finds a local IP address for each RDMA device, by listening briefly on each address and noting which device the
 * connection manager binds. Stateless.
 */
public final class RdmaDeviceAddresses {
    private RdmaDeviceAddresses() {}

    /** Returns the first IPv4 address of each device, keyed by device name. Devices without an address are left out. */
    public static SequencedMap<String, InetAddress> of(RdmaProvider provider) {
        SequencedMap<String, InetAddress> found = new LinkedHashMap<>();
        try (ConnectionManager manager = provider.openManager()) {
            for (InetAddress candidate : localAddresses()) {
                try (ConnectionManager.Listener probe =
                        manager.listen(new InetSocketAddress(candidate, 0), (endpoint, _) -> endpoint.close())) {
                    found.putIfAbsent(requireNonNull(probe.device()).info().name(), candidate);
                } catch (FabricException e) {
                    // No RDMA device has this address. Try the next address.
                }
            }
        }
        return found;
    }

    private static List<InetAddress> localAddresses() {
        try {
            List<InetAddress> addresses = new ArrayList<>();
            for (NetworkInterface networkInterface :
                    NetworkInterface.networkInterfaces().toList()) {
                if (networkInterface.isUp()) {
                    networkInterface
                            .inetAddresses()
                            .filter(Inet4Address.class::isInstance)
                            .forEach(addresses::add);
                }
            }
            return addresses;
        } catch (SocketException e) {
            return List.of();
        }
    }
}
