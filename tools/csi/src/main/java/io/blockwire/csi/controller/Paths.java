package io.blockwire.csi.controller;

import io.blockwire.csi.api.Gateways;
import io.blockwire.csi.model.ConnectSettings;
import io.blockwire.csi.model.CsiException;
import io.blockwire.wire.text.Address;
import io.blockwire.wire.text.EnumNames;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.SafeText;
import io.grpc.Status;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Chooses the addresses at which a node connects to a volume. Stateless. */
final class Paths {
    private Paths() {}

    /**
     * Returns the settings with their final paths, as IP addresses. TLS restricts the transport to TCP.
     *
     * @param answers returns the volume as each gateway describes it
     */
    static ConnectSettings choose(ConnectSettings wanted, boolean tls, Supplier<List<Gateways.Answer>> answers) {
        if (tls && wanted.transport() == ConnectSettings.Transport.RDMA) {
            throw new InputException(
                    "the Secret has a tlsKey, but only NVMe/TCP has TLS; set transport in the StorageClass to tcp");
        }
        ConnectSettings.Transport transport = tls ? ConnectSettings.Transport.TCP : wanted.transport();
        List<Address> paths = (wanted.addresses().isEmpty()
                        ? answers.get().stream().flatMap(Paths::listenersOf)
                        : wanted.addresses().stream().map(Paths::resolveListed))
                .filter(transport::permits)
                .distinct()
                .toList();
        if (paths.isEmpty()) {
            throw new CsiException(
                    Status.Code.FAILED_PRECONDITION,
                    "the target has no NVMe listener that nodes can reach with the transport "
                            + EnumNames.name(transport) + "; add one to listen in its configuration");
        }
        return new ConnectSettings(transport, paths, wanted.ioQueues());
    }

    /**
     * Returns a gateway's NVMe listeners. A wildcard listener gets the API's address, if that has the same IP version.
     * A loopback listener is left out unless the API is on loopback too, because a node would connect to itself.
     */
    private static Stream<Address> listenersOf(Gateways.Answer answer) {
        InetAddress api = resolve(answer.gateway().host());
        return answer.json()
                .path("paths")
                .valueStream()
                .map(path -> path.path("address").asText())
                .filter(text -> text.startsWith("nvme+"))
                .map(Address::parse)
                .flatMap(listener -> {
                    InetAddress ip = resolve(listener.host());
                    if (ip.isAnyLocalAddress()) {
                        return ip.getClass() == api.getClass() ? Stream.of(at(api, listener)) : Stream.empty();
                    }
                    return ip.isLoopbackAddress() && !api.isLoopbackAddress()
                            ? Stream.empty()
                            : Stream.of(at(ip, listener));
                });
    }

    private static Address resolveListed(Address address) {
        InetAddress ip = resolve(address.host());
        if (ip.isAnyLocalAddress()) {
            throw new InputException(
                    "addresses has " + address + "; list an address of the target at which nodes reach it");
        }
        return at(ip, address);
    }

    private static Address at(InetAddress ip, Address address) {
        return new Address(address.scheme(), ip.getHostAddress(), address.port());
    }

    private static InetAddress resolve(String host) {
        try {
            return InetAddress.getByName(host);
        } catch (UnknownHostException e) {
            throw new CsiException(
                    Status.Code.UNAVAILABLE, "the target's name " + SafeText.quoted(host) + " cannot be resolved");
        }
    }
}
