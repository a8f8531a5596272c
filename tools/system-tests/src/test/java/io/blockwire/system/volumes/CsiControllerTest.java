package io.blockwire.system.volumes;

import static io.blockwire.system.volumes.CsiController.RAW;
import static io.blockwire.system.volumes.CsiController.assertFails;
import static io.blockwire.system.volumes.CsiController.map;
import static io.blockwire.system.volumes.CsiController.request;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import io.blockwire.csi.spec.ControllerExpandVolumeRequest;
import io.blockwire.csi.spec.ControllerGetVolumeRequest;
import io.blockwire.csi.spec.ControllerGetVolumeResponse;
import io.blockwire.csi.spec.ControllerModifyVolumeRequest;
import io.blockwire.csi.spec.DeleteSnapshotRequest;
import io.blockwire.csi.spec.GetCapacityRequest;
import io.blockwire.csi.spec.ListSnapshotsRequest;
import io.blockwire.csi.spec.ListSnapshotsResponse;
import io.blockwire.csi.spec.ListVolumesRequest;
import io.blockwire.csi.spec.ListVolumesResponse;
import io.blockwire.csi.spec.Volume;
import io.blockwire.fabric.Closer;
import io.blockwire.initiator.BlockDevice;
import io.blockwire.target.testing.Secrets;
import io.grpc.Status.Code;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Makes the calls of Kubernetes' sidecars on the CSI controller, with a real target behind it. */
class CsiControllerTest extends ManagedVolumeTestBase {
    private static final String FROM_SNAPSHOT = "volume_content_source { snapshot { snapshot_id: 'prod.db@monday' } }";

    @AutoClose
    private final Closer drivers = new Closer();

    private CsiController csi;

    @BeforeEach
    void startDriver() {
        start(STORAGES
                + TargetFolder.token(folder, "prod", "storages = ['a']")
                + TargetFolder.token(folder, "test", "storages = ['b']"));
        csi = driver("prod", "prod");
    }

    private CsiController driver(String token, String cluster) {
        return drivers.add(new CsiController(folder, token, cluster, target.url));
    }

    private static List<String> idsOf(ListVolumesResponse page) {
        return page.getEntriesList().stream()
                .map(entry -> entry.getVolume().getVolumeId())
                .toList();
    }

    private byte[] dataOf(String id) throws IOException {
        return Arrays.copyOf(VolumeInventory.dataOf(api.get("volumes/" + id)), MIB);
    }

    @Test
    void aVolumeIsGrownSnapshottedRestoredClonedAndDeletedAndEachCallCanBeRepeated() throws IOException {
        byte[] data = StorageContract.random(MIB, 1);
        Volume created = csi.create("db", 4, map("attributes", "iops=5000"));
        assertThat(csi.create("db", 4, map("attributes", "iops=5000"))).isEqualTo(created);
        assertThat(api.get("volumes/prod.db").at("/limits/iops").asInt()).isEqualTo(5000);
        try (BlockDevice disk = csi.open("prod.db", csi.publish("prod.db", "a"))) {
            disk.write(0, data);
        }
        assertFails(() -> csi.delete("prod.db"), Code.FAILED_PRECONDITION, "still attached to node:a");
        for (int round = 0; round < 2; round++) {
            csi.unpublish("prod.db", "a");
            assertThat(csi.stub
                            .controllerExpandVolume(request(
                                    ControllerExpandVolumeRequest.class,
                                    "volume_id: 'prod.db' capacity_range { required_bytes: 8000000 }"))
                            .getCapacityBytes())
                    .isEqualTo(8 * MIB);
            csi.stub.controllerModifyVolume(request(
                    ControllerModifyVolumeRequest.class,
                    "volume_id: 'prod.db' %s",
                    map("attributes", "bandwidth= 20Mi")));
            assertThat(api.get("volumes/prod.db").path("limits")).hasToString("{\"iops\":0,\"bandwidth\":20971520}");
            assertThat(csi.snapshot("monday", "prod.db").getSizeBytes()).isEqualTo(8 * MIB);
            csi.create("clone", 1, "volume_content_source { volume { volume_id: 'prod.db' } }");
        }
        assertFails(() -> csi.snapshot("monday", "prod.clone"), Code.ALREADY_EXISTS, "of volume prod.db");

        csi.delete("prod.db");
        csi.delete("prod.db");
        assertThat(csi.stub
                        .listSnapshots(request(ListSnapshotsRequest.class, "source_volume_id: 'prod.db'"))
                        .getEntriesList())
                .extracting(ListSnapshotsResponse.Entry::getSnapshot)
                .containsExactly(csi.snapshot("monday", "prod.db"));
        Volume restored = csi.create("restored", 16, FROM_SNAPSHOT);
        for (int round = 0; round < 2; round++) {
            csi.stub.deleteSnapshot(request(DeleteSnapshotRequest.class, "snapshot_id: 'prod.db@monday'"));
            assertThat(csi.create("restored", 16, FROM_SNAPSHOT)).isEqualTo(restored);
        }
        assertThat(restored.getContentSource().getSnapshot().getSnapshotId()).isEqualTo("prod.db@monday");
        for (String id : List.of("prod.restored", "prod.clone")) {
            StorageContract.assertSame(dataOf(id), data);
            csi.delete(id);
        }
        assertThat(imagesIn("a")).isEmpty();
    }

    @Test
    void twoHundredVolumesMadeAndDeletedAtOnceLeaveNothing() {
        inParallel(i -> csi.create("v" + i, 1024, ""));
        ListVolumesResponse first = csi.stub.listVolumes(request(ListVolumesRequest.class, "max_entries: 150"));
        csi.delete(first.getNextToken());
        ListVolumesResponse rest =
                csi.stub.listVolumes(request(ListVolumesRequest.class, "starting_token: '%s'", first.getNextToken()));
        assertThat(Stream.concat(idsOf(first).stream(), idsOf(rest).stream()))
                .hasSize(200)
                .doesNotHaveDuplicates();

        inParallel(i -> csi.delete("prod.v" + i));
        assertThat(imagesIn("a")).isEmpty();
        assertThat(folder.resolve("state").toFile().list()).noneMatch(name -> name.endsWith(".record"));
    }

    private static void inParallel(IntConsumer call) {
        IntStream.range(0, 200)
                .mapToObj(i -> CompletableFuture.runAsync(() -> call.accept(i), Thread.ofVirtual()::start))
                .toList()
                .forEach(CompletableFuture::join);
    }

    @Test
    void aClusterNeitherSeesNorChangesTheVolumesOfAnother() {
        csi.create("db", 4, "");
        csi.snapshot("monday", "prod.db");
        CsiController ownStorage = driver("test", "test");
        CsiController sameStorage = driver("prod", "test");
        for (CsiController other : List.of(ownStorage, sameStorage)) {
            assertThat(other.stub
                            .listVolumes(ListVolumesRequest.getDefaultInstance())
                            .getEntriesList())
                    .isEmpty();
            assertThat(other.stub
                            .listSnapshots(ListSnapshotsRequest.getDefaultInstance())
                            .getEntriesList())
                    .isEmpty();
            assertFails(() -> other.publish("prod.db", "a"), Code.NOT_FOUND, "no volume 'prod.db'");
            assertFails(() -> other.create("stolen", 4, FROM_SNAPSHOT), Code.NOT_FOUND, "no snapshot");
        }
        ownStorage.delete("prod.db");
        assertThat(ownStorage.create("db", 8, "").getVolumeId()).isEqualTo("test.db");
        assertThat(imagesIn("a")).hasSize(2);
    }

    @Test
    void aVolumeThatIsOutOfTheDriversReachIsNeverReportedDetachedOrDeleted() {
        csi.create("db", 4, "");
        csi.snapshot("monday", "prod.db");
        csi.publish("prod.db", "a");
        assertRefusesToLetGo(driver("prod", "renamed"), Code.FAILED_PRECONDITION, "change it back");
        api.post("volumes/prod.db/move", "{'to': 'b'}");
        assertRefusesToLetGo(csi, Code.PERMISSION_DENIED, "a storage that this token may not use");
        assertThat(api.get("volumes/prod.db").path("hosts")).hasSize(1);
    }

    private static void assertRefusesToLetGo(CsiController driver, Code code, String text) {
        assertFails(() -> driver.unpublish("prod.db", "a"), code, text);
        assertFails(() -> driver.delete("prod.db"), code, text);
        assertFails(
                () -> driver.stub.deleteSnapshot(request(DeleteSnapshotRequest.class, "snapshot_id: 'prod.db@monday'")),
                code,
                text);
    }

    @Test
    void wrongInputGetsItsCodeAndMakesNoVolume() {
        csi.create("db", 4, "");
        assertFails(() -> csi.create("db", 8, ""), Code.ALREADY_EXISTS, "another size");
        assertFails(() -> csi.create("x", 4, map("parameters", "storage=b")), Code.INVALID_ARGUMENT, "one of [a]");
        assertFails(
                () -> csi.create("x", 4, map("parameters", "tranport=tcp")),
                Code.INVALID_ARGUMENT,
                "unknown key 'tranport'");
        assertFails(
                () -> csi.create("x", 4, map("parameters", "transport=fc\\n")),
                Code.INVALID_ARGUMENT,
                "tcp, rdma, auto");
        assertFails(
                () -> csi.create("x", 4, map("parameters", "addresses=iscsi://a")),
                Code.INVALID_ARGUMENT,
                "only nvme+tcp");
        assertFails(() -> csi.create("x", 4, map("attributes", "bandwidth=1")), Code.INVALID_ARGUMENT, "the bandwidth");
        assertFails(
                () -> csi.create(
                        "x",
                        4,
                        "volume_capabilities { mount { fs_type: 'btrfs' } access_mode { mode: SINGLE_NODE_WRITER } }"),
                Code.INVALID_ARGUMENT,
                "ext4, xfs");
        assertFails(
                () -> csi.create(
                        "x", 4, "volume_capabilities { mount {} access_mode { mode: MULTI_NODE_MULTI_WRITER } }"),
                Code.INVALID_ARGUMENT,
                "volumeMode: Block");
        assertFails(
                () -> csi.publish("prod.db", "a", RAW, map("volume_context", "transport=RDMA ")),
                Code.FAILED_PRECONDITION,
                "no NVMe listener");
        assertFails(
                () -> csi.publish("prod.db", "a", RAW, map("secrets", "tlskey=x")), Code.INVALID_ARGUMENT, "tlsKey");
        assertFails(
                () -> csi.publish(
                        "prod.db",
                        "a",
                        RAW,
                        map("secrets", "tlsKey=" + Secrets.TLS_KEY) + map("volume_context", "transport=rdma")),
                Code.INVALID_ARGUMENT,
                "only NVMe/TCP has TLS");
        assertFails(
                () -> csi.publish("prod.db", "a", RAW, map("volume_context", "addresses=nvme+tcp://0.0.0.0")),
                Code.INVALID_ARGUMENT,
                "at which nodes reach it");
        assertThat(imagesIn("a")).hasSize(1);
        assertThat(api.get("volumes/prod.db").path("hosts")).isEmpty();

        TargetFolder.writePrivate(folder.resolve("prod.token"), TargetFolder.tokenOf("wrong"));
        assertFails(() -> csi.delete("prod.db"), Code.UNAUTHENTICATED, target.url);
        stop();
        assertFails(() -> csi.delete("prod.db"), Code.UNAVAILABLE, "is not available");
    }

    @Test
    void healthAndCapacityAreTheTargets() throws IOException {
        start(STORAGES + "overcommit = 2\n");
        CsiController admin = driver("admin", "prod");
        admin.create("db", 4, map("parameters", "storage=b"));
        admin.publish("prod.db", "a");
        long size = api.get("storages").at("/storages/1/size_bytes").asLong();
        assertThat(admin.stub
                        .getCapacity(request(GetCapacityRequest.class, map("parameters", "storage=b")))
                        .getAvailableCapacity())
                .isCloseTo(2 * size, withinPercentage(1));
        assertFails(
                () -> admin.create("huge", (int) (3 * size / MIB), map("parameters", "storage=b")),
                Code.RESOURCE_EXHAUSTED,
                "overcommit");

        Path image = Path.of(api.get("volumes/prod.db").path("source").asText());
        stop();
        Files.delete(image);
        start(STORAGES);
        ControllerGetVolumeResponse.VolumeStatus status = driver("admin", "prod")
                .stub
                .controllerGetVolume(request(ControllerGetVolumeRequest.class, "volume_id: 'prod.db'"))
                .getStatus();
        assertThat(status.getPublishedNodeIdsList()).containsExactly("node:a");
        assertThat(status.getVolumeCondition().getAbnormal()).isTrue();
        assertThat(status.getVolumeCondition().getMessage()).contains("offline", "is gone");
    }
}
