package io.blockwire.tools.doctor;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.rdma.PathSettings;
import io.blockwire.fabric.rdma.RdmaProvider;
import io.blockwire.initiator.core.Host;
import io.blockwire.initiator.core.HostOptions;
import io.blockwire.target.Environment;
import io.blockwire.target.Target;
import io.blockwire.target.config.Export;
import io.blockwire.target.config.TargetConfig;
import io.blockwire.target.config.VolumeSpec;
import io.blockwire.target.state.StateStore;
import io.blockwire.target.telemetry.CounterTableSnapshot;
import io.blockwire.wire.nvme.Nqn;
import io.blockwire.wire.nvme.VolumeUri;
import io.blockwire.wire.text.Address;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * The target and the initiator of a self-test, in one process and on one RDMA device. The target serves a temporary
 * file, so that its data outlasts a restart, on a free port and to one random host NQN. The main thread owns the rig.
 */
final class SelfTestRig implements Resource {
    static final int VOLUME_BYTES = 32 << 20;

    final Host initiator;

    private final RdmaProvider provider;
    private final PathSettings path;
    private final Export export;
    private final StateStore state = StateStore.inMemory();
    private final Closer resources;
    private Address address;
    private @Nullable Target target;

    /** Creates the file and the initiator. The target is not running until {@link #restartTarget}. */
    SelfTestRig(RdmaProvider provider, Address address, PathSettings path) throws IOException {
        this.provider = provider;
        this.address = address;
        this.path = path;
        HostOptions host =
                HostOptions.defaults().withNqn(Nqn.ofUuid(UUID.randomUUID())).withRdmaPath(path);
        try (Closer setUp = new Closer()) {
            Path image = Files.createTempFile("blockwire-self-test-", ".img").toRealPath();
            image.toFile().deleteOnExit(); // for an interrupted test
            setUp.defer(() -> {
                boolean _ = image.toFile().delete();
            });
            VolumeSpec volume = new VolumeSpec(VolumeSpec.Kind.FILE, image, VOLUME_BYTES, 512, false);
            export = new Export(Export.DEFAULT_NQN, List.of(volume), Set.of(host.nqn()), false);
            initiator = new Host(host, () -> provider, false);
            resources = setUp.transfer();
        }
    }

    /** Starts the target. If it is running, first stops it, which frees its QPs, CQs, MRs and PD. */
    void restartTarget() {
        stopTarget();
        TargetConfig config = TargetConfig.embedded(address).withExports(List.of(export));
        Target started = new Target(
                config.withTuning(config.tuning().withPath(path)),
                Environment.embedded(provider).withState(state),
                Set.of());
        target = started;
        address = started.ports().getFirst().address();
        started.start();
    }

    private void stopTarget() {
        Target running = target;
        target = null;
        if (running != null) {
            running.close();
        }
    }

    String uri() {
        return new VolumeUri(address, export.nqn(), 1).toString();
    }

    CounterTableSnapshot counters() {
        return requireNonNull(target).counters();
    }

    @Override
    public void close() {
        resources.defer(this::stopTarget);
        resources.defer(initiator::close);
        resources.close();
    }
}
