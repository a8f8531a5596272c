package io.blockwire.target.referral;

import io.blockwire.target.config.TlsMode;
import io.blockwire.wire.text.Address;
import io.blockwire.wire.text.Network;
import java.net.InetAddress;
import java.util.Comparator;
import java.util.List;
import java.util.TreeMap;
import java.util.function.BinaryOperator;
import java.util.stream.Collectors;

/**
 * One NVMe listener of a gateway, as other gateways can refer hosts to it. Immutable.
 *
 * @param nqn the discovery NQN under which the gateway lists only its own subsystems
 * @param address the listener's numeric address
 * @param domain the name of the listener's trust domain
 */
public record Referral(String nqn, Address address, int portId, TlsMode tls, String domain) {
    /**
     * Chooses one listener of each gateway for a host that has reached this target at {@code askedAt}, in the trust
     * domain {@code domain}. One is enough, because that gateway's log lists its other listeners. The same transport
     * is preferred, and then the address with the longest prefix in common with {@code askedAt}.
     */
    public static List<Referral> nearest(List<Referral> all, Address askedAt, String domain) {
        InetAddress here = ipOf(askedAt);
        Comparator<Referral> byNearness = Comparator.comparing(
                        (Referral each) -> each.address.scheme() == askedAt.scheme())
                .thenComparingInt(each -> Network.commonPrefixLength(here, ipOf(each.address)));
        return List.copyOf(all.stream()
                .filter(each -> each.domain.equals(domain))
                .filter(each -> here.isLoopbackAddress() || !ipOf(each.address).isLoopbackAddress())
                .collect(Collectors.toMap(Referral::nqn, each -> each, BinaryOperator.maxBy(byNearness), TreeMap::new))
                .values());
    }

    /** Returns the IP address of a numeric address, without its IPv6 scope. Throws if it is not numeric. */
    public static InetAddress ipOf(Address address) {
        return InetAddress.ofLiteral(address.host().replaceFirst("%.*", ""));
    }
}
