package io.blockwire.target.ceph;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.ceph.SharedMap;
import io.blockwire.fabric.linux.SocketAddresses;
import io.blockwire.target.config.Limits;
import io.blockwire.target.config.TlsMode;
import io.blockwire.target.referral.Referral;
import io.blockwire.target.referral.ReferralTable;
import io.blockwire.target.state.StateFileFormat;
import io.blockwire.target.state.StateRow;
import io.blockwire.wire.nvme.Nqn;
import io.blockwire.wire.text.Address;
import io.blockwire.wire.text.EnumNames;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.Network;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Publishes this gateway's NVMe listeners in the pool's shared object, and reads those of the other gateways, for
 * discovery referrals. docs/state.md gives the format. One {@code bw-ceph} thread owns it.
 */
final class SharedListeners {
    private static final Logger LOG = LoggerFactory.getLogger(SharedListeners.class);

    /** With a gateway id appended, the omap key of that gateway's listeners. */
    private static final String LISTENERS = "listeners.";

    private static final List<String> KEYS = Stream.concat(
                    Stream.of(SharedGatewayState.MEMBER_TABLE),
                    IntStream.rangeClosed(1, Limits.GATEWAYS).mapToObj(gatewayId -> LISTENERS + gatewayId))
            .toList();

    private final SharedMap map;
    private final String client;
    private final ReferralTable referrals;

    /** {@code client} is the address of this gateway's Ceph client. */
    SharedListeners(SharedMap map, String client, ReferralTable referrals) {
        this.map = map;
        this.client = client;
        this.referrals = referrals;
    }

    /** Reads the others' listeners, and writes this gateway's if they have changed. It may block. */
    void exchange() {
        Map<String, String> values = map.get(KEYS);
        MemberTable members = SharedGatewayState.membersIn(values);
        List<Referral> others = new ArrayList<>();
        for (int gatewayId : members.activeIds()) {
            String key = LISTENERS + gatewayId;
            if (!members.clientOf(gatewayId).equals(client)) {
                others.addAll(decode(key, values.getOrDefault(key, ""), members.clientOf(gatewayId)));
                continue;
            }
            String own = encode(key);
            if (!own.equals(values.get(key))) {
                boolean _ = map.put(Map.of(), Map.of(key, own));
            }
        }
        referrals.setOthers(this, others);
    }

    /** Withdraws the referrals that were read through this client. */
    void close() {
        referrals.setOthers(this, List.of());
    }

    private String encode(String key) {
        return StateFileFormat.encode(
                key,
                referrals.own().stream()
                        .flatMap(own -> reachableAt(own.address())
                                .map(address -> StateRow.of(
                                        "listener",
                                        "client",
                                        client,
                                        "nqn",
                                        own.nqn(),
                                        "address",
                                        address,
                                        "port",
                                        own.portId(),
                                        "tls",
                                        EnumNames.name(own.tls()),
                                        "domain",
                                        own.domain())))
                        .limit(Limits.LISTENERS)
                        .toList());
    }

    /** Returns a listener's address or, if that is a wildcard, the addresses of this machine that it covers. */
    private static Stream<Address> reachableAt(Address listener) {
        InetAddress bound = Referral.ipOf(listener);
        try {
            return (bound.isAnyLocalAddress()
                            ? NetworkInterface.networkInterfaces().flatMap(NetworkInterface::inetAddresses)
                            : Stream.of(bound))
                    .filter(each -> Network.commonPrefixLength(each, bound) >= 0 && !each.isLinkLocalAddress())
                    .map(each ->
                            SocketAddresses.numeric(listener.scheme(), new InetSocketAddress(each, listener.port())))
                    .map(each -> new Address(each.scheme(), each.host().replaceFirst("%.*", ""), each.port()));
        } catch (SocketException e) {
            return Stream.empty(); // the machine has no address at all
        }
    }

    /**
     * Returns the listeners that the Ceph client {@code owner} has published. A gateway of an earlier release publishes
     * none, and may have the id of a gateway that did. A key that cannot be read only costs its referrals.
     */
    static List<Referral> decode(String key, String text, String owner) {
        try {
            return text.isEmpty()
                    ? List.of()
                    : StateFileFormat.decode(
                            key,
                            text,
                            "the key " + key,
                            rows -> StateRow.all("listener", rows)
                                    .filter(row -> row.text("client").equals(owner))
                                    .limit(Limits.LISTENERS)
                                    .map(SharedListeners::referralIn)
                                    .toList());
        } catch (FabricException | InputException e) {
            LOG.debug("{}", e.getMessage());
            return List.of();
        }
    }

    private static Referral referralIn(StateRow row) {
        Address address = Address.parse(row.text("address")).forInitiator();
        InetAddress _ = Referral.ipOf(address);
        return new Referral(
                Nqn.checked(row.text("nqn")),
                address,
                (int) row.number("port"),
                EnumNames.parse(TlsMode.class, row.text("tls")),
                row.text("domain"));
    }
}
