package io.blockwire.target.warmup;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.SocketAddresses;
import io.blockwire.fabric.provider.RdmaProviderKind;
import io.blockwire.fabric.rdma.ConnectionManager;
import io.blockwire.fabric.rdma.RdmaProvider;
import io.blockwire.fabric.rdma.RdmaTuning;
import io.blockwire.target.Environment;
import io.blockwire.target.Target;
import io.blockwire.target.config.Export;
import io.blockwire.target.config.ListenerConfig;
import io.blockwire.target.config.ServiceConfig;
import io.blockwire.target.config.TargetConfig;
import io.blockwire.target.config.VolumeSpec;
import io.blockwire.target.state.StateStore;
import io.blockwire.target.telemetry.CounterTable;
import io.blockwire.target.telemetry.Trace;
import io.blockwire.wire.iscsi.Iser;
import io.blockwire.wire.nvme.RdmaConnect;
import io.blockwire.wire.text.Address;
import java.io.File;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The warm-up's own target, which has the protocols and the kinds of volume that the daemon serves. It shares nothing
 * with the daemon's target but the code. It listens on free loopback ports, admits only a random host name, and uses
 * no RDMA device and no disk. The warm-up's thread owns it.
 */
final class WarmUpRig implements Resource {
    /** Enough for the buffers of two pollers, and for their RDMA receive buffers. Most of it is never touched. */
    private static final long POOL_BYTES = 128L << 20;

    /** The daemon's images are files, devices or RBD images. A file on tmpfs takes the same path as the first two. */
    private static final Path TMPFS = Path.of("/dev/shm");

    private static final String IMAGE_PREFIX = "blockwire-warm-up-";
    private static final long STALE_IMAGE_MS = 60_000;

    private final String hostId = UUID.randomUUID().toString();
    private final String srpPortId = "0x" + hostId.replace("-", "");
    private final Closer resources = new Closer();
    private final Target target;
    private final int volumes;
    private @Nullable RdmaProvider provider;
    private @Nullable ConnectionManager hostManager;
    private int sessions;

    /** {@code cpus} has one entry for each poller. The pollers are not pinned. */
    WarmUpRig(TargetConfig daemon, Environment environment, List<Integer> cpus) throws IOException {
        try (Closer undo = new Closer();
                Closer files = new Closer()) {
            undo.add(resources);
            resources.defer(this::closeProvider);
            List<VolumeSpec> specs = volumesLike(daemon.service(), files);
            volumes = specs.size();
            Export export = new Export(
                    Export.DEFAULT_NQN,
                    specs,
                    Set.of(Export.NQN_PREFIX + hostId, Export.IQN_PREFIX + hostId, srpPortId),
                    false);
            List<Address> addresses = daemon.service().addresses().stream()
                    .map(address -> new Address(address.scheme(), "127.0.0.1", 0))
                    .distinct()
                    .toList();
            target = resources.add(new Target(
                    new TargetConfig(
                            new ServiceConfig(ListenerConfig.of(addresses), List.of(export)),
                            RdmaTuning.Preset.MANY_HOSTS.tuning(),
                            Workload.MAX_DEPTH,
                            POOL_BYTES,
                            cpus,
                            TargetConfig.Polling.UNPINNED,
                            false),
                    isolated(environment, this::provider),
                    Set.of()));
            target.start();
            Closer _ = undo.transfer();
        }
    }

    /** Returns a volume of each kind that the daemon has. Closing {@code files} unlinks the image. */
    private static List<VolumeSpec> volumesLike(ServiceConfig service, Closer files) throws IOException {
        List<VolumeSpec> specs = new ArrayList<>();
        for (VolumeSpec.Kind kind : List.of(VolumeSpec.Kind.RAM, VolumeSpec.Kind.NULL)) {
            if (service.volumes().anyMatch(volume -> volume.kind() == kind)) {
                specs.add(new VolumeSpec(kind, null, Workload.VOLUME_BYTES, Io.BLOCK, false));
            }
        }
        if (!Files.isWritable(TMPFS) || TMPFS.toFile().getUsableSpace() < 2L * Workload.VOLUME_BYTES) {
            return specs.isEmpty()
                    ? List.of(new VolumeSpec(VolumeSpec.Kind.RAM, null, Workload.VOLUME_BYTES, Io.BLOCK, false))
                    : specs;
        }
        if (specs.isEmpty()
                || service.volumes().anyMatch(volume -> !volume.storeLocation().isEmpty())) {
            deleteStaleImages();
            Path image = Files.createTempFile(TMPFS, IMAGE_PREFIX, ".img").toRealPath();
            files.defer(() -> {
                boolean _ = image.toFile().delete();
            });
            specs.add(new VolumeSpec(VolumeSpec.Kind.FILE, image, Workload.VOLUME_BYTES, Io.BLOCK, false));
        }
        return specs;
    }

    /** An image has a name only until it is open, but a daemon that is killed in that moment leaves it behind. */
    private static void deleteStaleImages() throws IOException {
        try (DirectoryStream<Path> images = Files.newDirectoryStream(TMPFS, IMAGE_PREFIX + "*.img")) {
            for (Path image : images) {
                File file = image.toFile();
                boolean _ = System.currentTimeMillis() - file.lastModified() > STALE_IMAGE_MS && file.delete();
            }
        }
    }

    /** Keeps the daemon's clock, because the compiler inlines the one that it has seen. */
    private static Environment isolated(Environment daemon, Supplier<RdmaProvider> rdma) {
        return new Environment(
                rdma,
                CounterTable.inMemory(),
                daemon.clock(),
                StateStore.inMemory(),
                daemon.disks(),
                daemon.threads(),
                Trace.NONE,
                daemon.limits());
    }

    private RdmaProvider provider() {
        if (provider == null) {
            provider = RdmaProviderKind.SOFT.open();
        }
        return provider;
    }

    private ConnectionManager hostManager() {
        if (hostManager == null) {
            hostManager = resources.add(provider().openManager());
        }
        return hostManager;
    }

    int volumes() {
        return volumes;
    }

    int listeners() {
        return target.ports().size();
    }

    /**
     * Connects a host to a listener. A {@code plain} host has the settings that Linux has by default. Another has
     * digests, no SQ flow control and no remote invalidation.
     */
    WarmUpHost connect(int listener, boolean plain) {
        Address address = target.ports().get(listener).address();
        InetSocketAddress remote = SocketAddresses.resolve(address);
        return switch (address.scheme()) {
            case NVME_TCP -> nvmeHost((_, _) -> new NvmeTcpQueue(new SocketLink(remote), !plain), plain);
            case NVME_RDMA ->
                nvmeHost(
                        (qid, depth) -> new NvmeRdmaQueue(
                                new QpLink(
                                        hostManager(), remote, new RdmaConnect(0, qid, depth, depth - 1, 0).encode()),
                                plain),
                        plain);
            case ISCSI -> iscsiHost(new IscsiTcpLink(new SocketLink(remote), !plain));
            // Both sides' private data have the same format.
            case ISER -> iscsiHost(new IserLink(new QpLink(hostManager(), remote, Iser.acceptPrivateData(false))));
            case SRP -> scsiHost(new SrpWarmUpSession(hostManager(), remote, srpPortId, ++sessions));
        };
    }

    private WarmUpHost nvmeHost(NvmeWarmUpHost.Connector connector, boolean flowControl) {
        return new NvmeWarmUpHost(connector, Export.DEFAULT_NQN, Export.NQN_PREFIX + hostId, flowControl);
    }

    private WarmUpHost iscsiHost(IscsiWarmUpSession.Link link) {
        return scsiHost(new IscsiWarmUpSession(link, Export.DEFAULT_IQN, Export.IQN_PREFIX + hostId, ++sessions));
    }

    private WarmUpHost scsiHost(ScsiWarmUpHost.Session session) {
        return new ScsiWarmUpHost(session, sessions % 2 == 0, volumes);
    }

    private void closeProvider() {
        if (provider != null) {
            provider.close();
        }
    }

    @Override
    public void close() {
        resources.close();
        Throwable death = target.failure().getNow(null);
        if (death != null) {
            throw new IllegalStateException("a thread of the warm-up's target has died", death);
        }
    }
}
