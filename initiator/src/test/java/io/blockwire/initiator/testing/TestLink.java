package io.blockwire.initiator.testing;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.rdma.RdmaProvider;
import io.blockwire.fabric.testing.ProviderFixture;
import io.blockwire.initiator.core.Host;
import io.blockwire.initiator.core.HostOptions;
import io.blockwire.wire.text.Address;
import java.util.ArrayList;
import java.util.List;

/** A way from the initiator to the target: a provider, or NVMe/TCP if {@code rig} is null. */
public record TestLink(ProviderFixture rig, boolean headerDigest, boolean dataDigest) {
    public static List<TestLink> all() {
        List<TestLink> links = new ArrayList<>(ProviderFixture.all().stream()
                .map(rig -> new TestLink(rig, false, false))
                .toList());
        if (System.getProperty("blockwire.test.verbs") == null) {
            links.addAll(List.of(new TestLink(null, false, false), new TestLink(null, true, true)));
        }
        return links;
    }

    /** Null for TCP. */
    public RdmaProvider open(Closer resources) {
        if (rig == null) {
            return null;
        }
        RdmaProvider provider = rig.opener().get();
        resources.defer(() -> ProviderFixture.closeAndCheckLeaks(provider));
        return provider;
    }

    public Host initiator(RdmaProvider provider, Closer resources) {
        Host host = new Host(host(), () -> provider, false);
        resources.defer(host::close);
        return host;
    }

    public Address address() {
        return rig == null ? Address.parse("nvme+tcp://127.0.0.1:0") : rig.address();
    }

    public HostOptions host() {
        return HostOptions.defaults().withTimes(60_000, 120_000).withDigests(headerDigest, dataDigest);
    }

    @Override
    public String toString() {
        return rig != null
                ? rig.name()
                : "TCP" + (headerDigest ? ", header digest" : "") + (dataDigest ? ", data digest" : "");
    }
}
