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

/** Which of this machine's addresses lead to which RDMA device. */
public final class DeviceAddresses {
    private DeviceAddresses() {}

    /** The first IPv4 address of each device that has one, by the device's name. */
    public static SequencedMap<String, InetAddress> of(RdmaProvider provider) {
        SequencedMap<String, InetAddress> found = new LinkedHashMap<>();
        try (ConnectionManager manager = provider.openManager()) {
            for (InetAddress candidate : ownAddresses()) {
                try (ConnectionManager.Listener probe =
                        manager.listen(new InetSocketAddress(candidate, 0), (endpoint, _) -> endpoint.close())) {
                    found.putIfAbsent(requireNonNull(probe.device()).info().name(), candidate);
                } catch (FabricException e) {
                    // No device has this address; one may have the next.
                }
            }
        }
        return found;
    }

    private static List<InetAddress> ownAddresses() {
        try {
            List<InetAddress> addresses = new ArrayList<>();
            for (NetworkInterface link : NetworkInterface.networkInterfaces().toList()) {
                if (link.isUp()) {
                    link.inetAddresses().filter(Inet4Address.class::isInstance).forEach(addresses::add);
                }
            }
            return addresses;
        } catch (SocketException e) {
            return List.of();
        }
    }
}
