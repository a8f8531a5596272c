package io.blockwire.initiator.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.fuzz.ScratchFolder;
import io.blockwire.fabric.rdma.RdmaProvider;
import io.blockwire.fabric.soft.DeviceProfile;
import io.blockwire.fabric.testing.RdmaProviderFixture;
import io.blockwire.initiator.core.Host;
import io.blockwire.initiator.core.HostOptions;
import io.blockwire.target.config.HostSecurity;
import io.blockwire.target.config.HostSettings;
import io.blockwire.target.config.ServiceConfig;
import io.blockwire.target.config.TargetConfig;
import io.blockwire.target.config.VolumeSpec;
import io.blockwire.target.testing.Secrets;
import io.blockwire.wire.auth.TlsKey;
import io.blockwire.wire.text.Address;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * A transport between the initiator and the target, for tests to run over. Immutable.
 *
 * @param providerFixture the RDMA provider, or null for NVMe/TCP
 */
public record TransportFixture(
        RdmaProviderFixture providerFixture, boolean headerDigest, boolean dataDigest, boolean tls) {
    /** A second host that tests may connect with. */
    public static final String OTHER_HOST = "nqn.2026-12.com.example:other";

    private static final Path KEY_FILE = new ScratchFolder().write("host.psk", Secrets.TLS_KEY.getBytes(UTF_8));

    /** The adapters that only {@code mvn -Psystem verify} imitates in the tests that use threads, to save time. */
    private static final List<RdmaProviderFixture> SYSTEM_ONLY = Stream.of(
                    DeviceProfile.BROADCOM, DeviceProfile.E810, DeviceProfile.CHELSIO, DeviceProfile.ERDMA)
            .map(RdmaProviderFixture::soft)
            .toList();

    public TransportFixture(RdmaProviderFixture providerFixture, boolean headerDigest, boolean dataDigest) {
        this(providerFixture, headerDigest, dataDigest, false);
    }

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
            transports.addAll(List.of(
                    new TransportFixture(null, false, false),
                    new TransportFixture(null, true, true),
                    new TransportFixture(null, false, false, true)));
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
        return HostOptions.defaults()
                .withTimes(60_000, 120_000)
                .withDigests(headerDigest, dataDigest)
                .withTlsKeyFile(tls ? KEY_FILE : null);
    }

    /**
     * Returns the configuration of a target that listens on this transport, and has the hosts' TLS key if they use TLS.
     */
    public TargetConfig targetConfig(VolumeSpec volume) {
        TargetConfig config = TargetConfig.embedded(address(), volume);
        HostSecurity security = new HostSecurity(null, tls ? TlsKey.read(KEY_FILE) : List.of(), Set.of(), List.of());
        Map<String, HostSettings> hosts = Stream.of(hostOptions().nqn(), OTHER_HOST)
                .collect(Collectors.toMap(
                        nqn -> nqn, nqn -> HostSettings.defaults(Set.of(nqn)).with(security)));
        return config.withService(
                new ServiceConfig(config.service().listeners(), config.service().exports(), hosts, List.of()));
    }

    @Override
    public String toString() {
        return providerFixture != null
                ? providerFixture.name()
                : "TCP" + (tls ? ", TLS" : "") + (headerDigest ? ", header digest" : "")
                        + (dataDigest ? ", data digest" : "");
    }
}
