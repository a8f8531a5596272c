package io.blockwire.system.volumes;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.Message;
import com.google.protobuf.TextFormat;
import io.blockwire.csi.CsiServer;
import io.blockwire.csi.api.Gateways;
import io.blockwire.csi.controller.ControllerService;
import io.blockwire.csi.model.Names;
import io.blockwire.csi.model.Publication;
import io.blockwire.csi.spec.ControllerGrpc;
import io.blockwire.csi.spec.ControllerPublishVolumeRequest;
import io.blockwire.csi.spec.ControllerUnpublishVolumeRequest;
import io.blockwire.csi.spec.CreateSnapshotRequest;
import io.blockwire.csi.spec.CreateVolumeRequest;
import io.blockwire.csi.spec.DeleteVolumeRequest;
import io.blockwire.csi.spec.Snapshot;
import io.blockwire.csi.spec.Volume;
import io.blockwire.fabric.Closer;
import io.blockwire.fabric.Resource;
import io.blockwire.initiator.BlockDevice;
import io.blockwire.initiator.DeviceException;
import io.blockwire.initiator.Initiator;
import io.blockwire.target.testing.TargetFixture;
import io.grpc.ManagedChannel;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import io.grpc.netty.shaded.io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.shaded.io.netty.channel.ChannelOption;
import io.grpc.netty.shaded.io.netty.channel.EventLoopGroup;
import io.grpc.netty.shaded.io.netty.channel.MultiThreadIoEventLoopGroup;
import io.grpc.netty.shaded.io.netty.channel.nio.NioIoHandler;
import io.grpc.netty.shaded.io.netty.channel.socket.nio.NioDomainSocketChannel;
import java.net.UnixDomainSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The CSI driver's controller in this JVM, and a gRPC client of it. Requests are written in protobuf's text format.
 * Thread-safe.
 */
public final class CsiController implements Resource {
    public static final String RAW = "{ block {} access_mode { mode: SINGLE_NODE_WRITER } }";

    final ControllerGrpc.ControllerBlockingStub stub;
    private final Closer resources = new Closer();

    /** Uses the certificate and the named token of a {@link TargetFolder}. */
    public CsiController(Path folder, String token, String cluster, String... urls) {
        Path socket = folder.resolve(UUID.randomUUID().toString().substring(0, 8));
        Gateways gateways = new Gateways(List.of(urls), folder.resolve(token + ".token"), folder.resolve("api.crt"));
        resources.defer(gateways::close);
        resources.defer(TargetFixture.call(
                () -> new CsiServer(socket, ControllerService.of(gateways, new Names(cluster))))::close);
        EventLoopGroup loop = new MultiThreadIoEventLoopGroup(1, NioIoHandler.newFactory());
        resources.defer(() -> loop.shutdownGracefully(0, 0, TimeUnit.SECONDS));
        ManagedChannel channel = NettyChannelBuilder.forAddress(UnixDomainSocketAddress.of(socket))
                .channelType(NioDomainSocketChannel.class, UnixDomainSocketAddress.class)
                .withOption(ChannelOption.SO_KEEPALIVE, null)
                .eventLoopGroup(loop)
                .usePlaintext()
                .build();
        resources.defer(channel::shutdownNow);
        stub = ControllerGrpc.newBlockingStub(channel);
    }

    static <T extends Message> T request(Class<T> type, String text, Object... values) {
        return TargetFixture.call(() -> TextFormat.parse(text.formatted(values), type));
    }

    /** Returns a map's entries in the text format, from words such as KEY=VALUE. */
    static String map(String field, String... entries) {
        return Stream.of(entries)
                .map(entry -> entry.split("=", 2))
                .map(pair -> " %s { key: '%s' value: '%s' }".formatted(field, pair[0], pair[1]))
                .collect(Collectors.joining());
    }

    public static void assertFails(Runnable call, Status.Code code, String text) {
        assertThatThrownBy(call::run)
                .isInstanceOf(StatusRuntimeException.class)
                .hasMessageStartingWith(code + ": ")
                .hasMessageContaining(text);
    }

    /** Creates a raw volume. {@code more} has further fields of the request. */
    public Volume create(String name, int mebibytes, String more) {
        return stub.createVolume(request(
                        CreateVolumeRequest.class,
                        "name: '%s' capacity_range { required_bytes: %d } volume_capabilities %s %s",
                        name,
                        (long) mebibytes << 20,
                        RAW,
                        more))
                .getVolume();
    }

    public void delete(String id) {
        stub.deleteVolume(request(DeleteVolumeRequest.class, "volume_id: '%s'", id));
    }

    Snapshot snapshot(String name, String id) {
        return stub.createSnapshot(request(CreateSnapshotRequest.class, "name: '%s' source_volume_id: '%s'", name, id))
                .getSnapshot();
    }

    Publication publish(String id, String node, String capability, String more) {
        return Publication.parse(stub.controllerPublishVolume(request(
                        ControllerPublishVolumeRequest.class,
                        "volume_id: '%s' node_id: 'node:%s' volume_capability %s %s",
                        id,
                        node,
                        capability,
                        more))
                .getPublishContextMap());
    }

    public Publication publish(String id, String node) {
        return publish(id, node, RAW, "");
    }

    public void unpublish(String id, String node) {
        stub.controllerUnpublishVolume(
                request(ControllerUnpublishVolumeRequest.class, "volume_id: '%s' node_id: 'node:%s'", id, node));
    }

    /** Returns a builder of the host that a publication's node is. A denied write fails only when it has timed out. */
    static Initiator.Builder hostOf(Publication publication) {
        return Initiator.builder().hostNqn(publication.host().nqn()).timeout(Duration.ofSeconds(4));
    }

    /** Opens a volume on all of a publication's paths, with our initiator in the place of the node's kernel. */
    public BlockDevice open(String id, Publication publication) throws DeviceException {
        Initiator host = hostOf(publication).build();
        synchronized (resources) {
            resources.defer(host::close);
        }
        return host.open(urisOf(id, publication));
    }

    static String[] urisOf(String id, Publication publication) {
        return publication.connect().addresses().stream()
                .map(address -> address + "/" + Names.subsystemOf(id))
                .toArray(String[]::new);
    }

    @Override
    public void close() {
        resources.close();
    }
}
