package io.blockwire.initiator.testing;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.rdma.RdmaProvider;
import io.blockwire.fabric.soft.DeviceProfile;
import io.blockwire.fabric.testing.RdmaProviderFixture;
import io.blockwire.initiator.core.Host;
import io.blockwire.initiator.core.HostOptions;
import io.blockwire.wire.text.Address;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/**
 * A transport between the initiator and the target, for tests to run over. Immutable.
 *
 * @param providerFixture the RDMA provider, or null for NVMe/TCP
 */
public record TransportFixture(RdmaProviderFixture providerFixture, boolean headerDigest, boolean dataDigest) {
    /** The adapters that only {@code mvn -Psystem verify} imitates in the tests that use threads, to save time. */
    private static final List<RdmaProviderFixture> SYSTEM_ONLY = Stream.of(
                    DeviceProfile.BROADCOM, DeviceProfile.E810, DeviceProfile.CHELSIO, DeviceProfile.ERDMA)
            .map(RdmaProviderFixture::soft)
            .toList();

    /**
     * Returns the transports to test. The system tests get the imitations in {@link #SYSTEM_ONLY}. Other runs get every
     * other RDMA provider and, unless the tests run on libibverbs, NVMe/TCP with and without digests.
     */
    public static List<TransportFixture> all() {
        boolean system = Boolean.getBoolean("blockwire.test.system");
        List<TransportFixture> transports = new ArrayList<>(RdmaProviderFixture.all().stream()
                .filter(each -> system
                        == SYSTEM_ONLY.stream().anyMatch(slow -> slow.name().equals(each.name())))
                .map(providerFixture -> new TransportFixture(providerFixture, false, false))
                .toList());
        if (!system && System.getProperty("blockwire.test.verbs") == null) {
            transports.addAll(
                    List.of(new TransportFixture(null, false, false), new TransportFixture(null, true, true)));
        }
        return transports;
    }

    /** Opens the RDMA provider, which is checked for leaks when {@code resources} is closed. Returns null for TCP. */
    public RdmaProvider openProvider(Closer resources) {
        if (providerFixture == null) {
            return null;
        }
        RdmaProvider provider = providerFixture.opener().get();
        resources.defer(() -> RdmaProviderFixture.closeAndCheckLeaks(provider));
        return provider;
    }

    public Host newInitiator(RdmaProvider provider, Closer resources) {
        Host host = new Host(hostOptions(), () -> provider, false);
        resources.defer(host::close);
        return host;
    }

    public Address address() {
        return providerFixture == null ? Address.parse("nvme+tcp://127.0.0.1:0") : providerFixture.address();
    }

    public HostOptions hostOptions() {
        return HostOptions.defaults().withTimes(60_000, 120_000).withDigests(headerDigest, dataDigest);
    }

    @Override
    public String toString() {
        return providerFixture != null
                ? providerFixture.name()
                : "TCP" + (headerDigest ? ", header digest" : "") + (dataDigest ? ", data digest" : "");
    }
}
