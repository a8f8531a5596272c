package io.blockwire.initiator.rdma;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.rdma.PathSettings;
import io.blockwire.fabric.soft.DeviceProfile;
import io.blockwire.fabric.soft.SoftTestProvider;
import io.blockwire.fabric.testing.RdmaProviderFixture;
import io.blockwire.initiator.DeviceException;
import io.blockwire.initiator.Initiator;
import io.blockwire.initiator.core.Host;
import io.blockwire.initiator.core.HostOptions;
import io.blockwire.initiator.core.IoQueue;
import io.blockwire.initiator.core.NvmeBlockDevice;
import io.blockwire.target.Target;
import io.blockwire.target.config.TargetConfig;
import io.blockwire.target.config.VolumeSpec;
import java.net.InetAddress;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Tests how the initiator copes with the ways in which RDMA adapters and their drivers differ. */
@Timeout(60)
class InitiatorAdaptersTest {
    private static final InetAddress LOOPBACK = InetAddress.ofLiteral("127.0.0.1");

    @AutoClose
    private final Closer resources = new Closer();

    private SoftTestProvider provider;

    private NvmeBlockDevice open(DeviceProfile profile, HostOptions options) throws DeviceException {
        provider = new SoftTestProvider(profile);
        resources.defer(() -> RdmaProviderFixture.closeAndCheckLeaks(provider));
        TargetConfig config =
                TargetConfig.embedded(RdmaProviderFixture.soft(profile).address(), VolumeSpec.ram(1 << 20));
        Target target = resources.add(Target.start(config.withPool(32 << 20), provider));
        Host host = new Host(options, () -> provider, false);
        resources.defer(host::close);
        return host.open(target.ports().getFirst().address().toString());
    }

    @ParameterizedTest
    @CsvSource({"CONNECTX,a window for each command", "BROADCOM,one key", "E810,one key"})
    void windowsAreUsedOnlyWhereOneCanBeAllocated(DeviceProfile profile, String keys) throws DeviceException {
        try (IoQueue queue = open(profile, HostOptions.defaults()).openQueue(8, 4096)) {
            assertThat(queue.statistics().transport()).endsWith(keys);
        }
    }

    @Test
    void queuesTakeTheInterruptVectorsInTurn() throws DeviceException {
        NvmeBlockDevice device = open(DeviceProfile.CONNECTX, HostOptions.defaults());
        int before = provider.cqVectors(LOOPBACK).size();
        for (int i = 0; i < DeviceProfile.COMPLETION_VECTORS; i++) {
            device.openQueue(8, 4096).close();
        }
        assertThat(provider.cqVectors(LOOPBACK).stream().skip(before)).containsExactlyInAnyOrder(0, 1, 2, 3);
    }

    @Test
    void aCommandIsSentInlineWhereThatWasGranted() throws DeviceException {
        NvmeBlockDevice device =
                open(DeviceProfile.CHELSIO, HostOptions.defaults().withTimes(0, 60_000));
        device.read(0, new byte[512]);
        int before = provider.faults().inlineSends();
        device.read(0, new byte[512]);
        assertThat(provider.faults().inlineSends() - before)
                .as("the command and its response")
                .isEqualTo(2);
    }

    @Test
    void connectionsGetTheTosAndTheAckTimeout() throws DeviceException {
        PathSettings path = new PathSettings(106, 14);
        open(DeviceProfile.CONNECTX, HostOptions.defaults().withRdmaPath(path).withTimeout(30_000));
        assertThat(provider.paths()).last().isEqualTo(path);
    }

    @Test
    void theBuilderRefusesATosOrAnAckTimeoutThatIsOutOfRange() {
        assertThatThrownBy(() -> Initiator.builder().rdmaTos(-1)).isInstanceOf(IllegalArgumentException.class);
        assertThatThrownBy(() -> Initiator.builder().rdmaTos(256)).hasMessageContaining("type of service");
        assertThatThrownBy(() -> Initiator.builder().rdmaAckTimeout(32)).hasMessageContaining("ACK timeout");
    }

    @Test
    void closingAfterTheDeviceIsLostFreesEverything() throws DeviceException {
        IoQueue queue = open(DeviceProfile.CONNECTX, HostOptions.defaults()).openQueue(8, 4096);
        provider.removeDevice(LOOPBACK);
        queue.close();
        resources.close();
        assertThat(provider.resourceCounts().open()).isEmpty();
    }
}
