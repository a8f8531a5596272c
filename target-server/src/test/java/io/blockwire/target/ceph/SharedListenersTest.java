package io.blockwire.target.ceph;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.target.config.TlsMode;
import io.blockwire.target.referral.Referral;
import io.blockwire.target.referral.ReferralTable;
import io.blockwire.wire.text.Address;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Tests how gateways learn each other's listeners through their pool, and which listener a host is referred to. */
class SharedListenersTest {
    private final FakeCephPool pool = new FakeCephPool();

    private final class Member {
        final FakeCephPool.Node node;
        final SharedListeners listeners;
        List<Referral> others = List.of();

        Member(String name, String... addresses) {
            node = pool.start(name);
            ReferralTable table = new ReferralTable();
            table.onChange(all -> others = all);
            table.setOwn(
                    Stream.of(addresses).map(address -> referral(name, address)).toList());
            listeners = new SharedListeners(node, node.client, table);
            pool.advance(1000);
            listeners.exchange();
        }
    }

    private static Referral referral(String gateway, String address) {
        return new Referral("nqn." + gateway, Address.parse(address), 1, TlsMode.REQUIRED, "default");
    }

    @Test
    void aGatewayKnowsTheListenersOfTheOthersUntilTheyLeave() {
        Member a = new Member("a", "nvme+tcp://192.0.2.1");
        Member b = new Member("b", "nvme+rdma://192.0.2.2", "nvme+tcp://0.0.0.0:8009");
        a.listeners.exchange();

        assertThat(b.others).containsExactly(referral("a", "nvme+tcp://192.0.2.1"));
        assertThat(a.others)
                .contains(referral("b", "nvme+rdma://192.0.2.2"), referral("b", "nvme+tcp://127.0.0.1:8009"));
        b.node.gateway.leave();
        a.listeners.exchange();
        assertThat(a.others).isEmpty();
    }

    @Test
    void aGatewayThatPublishesNothingDoesNotInheritTheListenersOfItsId() {
        Member a = new Member("a", "nvme+tcp://192.0.2.1");
        Member b = new Member("b", "nvme+tcp://192.0.2.2");
        b.node.gateway.leave();
        b.node.running = false;

        pool.start("b");
        pool.advance(1000);
        a.listeners.exchange();

        assertThat(a.others).isEmpty();
    }

    @Test
    void aDamagedKeyCostsOnlyItsReferrals() {
        Member a = new Member("a", "nvme+tcp://192.0.2.1");
        new Member("b", "nvme+tcp://192.0.2.2");
        new Member("c", "nvme+tcp://192.0.2.3");
        pool.values.compute("listeners.2", (_, text) -> text.replace("192", "191"));

        a.listeners.exchange();

        assertThat(a.others).containsExactly(referral("c", "nvme+tcp://192.0.2.3"));
    }

    @Test
    void aHostIsReferredToEachGatewaysNearestListenerOfItsTransportAndDomain() {
        List<Referral> all = List.of(
                referral("a", "nvme+rdma://192.0.2.2"),
                referral("a", "nvme+tcp://198.51.100.2"),
                referral("a", "nvme+tcp://192.0.2.130"),
                referral("b", "nvme+rdma://192.0.2.3"),
                referral("c", "nvme+tcp://127.0.0.1"),
                new Referral("nqn.d", Address.parse("nvme+tcp://192.0.2.4"), 1, TlsMode.OPTIONAL, "guests"));

        assertThat(Referral.nearest(all, Address.parse("nvme+tcp://192.0.2.1"), "default"))
                .containsExactly(all.get(2), all.get(3));
    }
}
