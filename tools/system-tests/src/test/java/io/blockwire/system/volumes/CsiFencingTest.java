package io.blockwire.system.volumes;

import static io.blockwire.system.volumes.CsiController.RAW;
import static io.blockwire.system.volumes.CsiController.assertFails;
import static io.blockwire.system.volumes.CsiController.map;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import io.blockwire.csi.model.Publication;
import io.blockwire.fabric.Closer;
import io.blockwire.initiator.BlockDevice;
import io.blockwire.initiator.DeviceException;
import io.blockwire.initiator.Initiator;
import io.blockwire.target.testing.Secrets;
import io.blockwire.target.testing.TargetFixture;
import io.grpc.Status.Code;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/**
 * Tests who can write to a volume as the CSI controller publishes and unpublishes it. The lab's csi-node scenario does
 * so with Linux as the node, and CephVolumeGatewaysIT with two gateways.
 */
class CsiFencingTest extends ManagedVolumeTestBase {
    private static final String ID = "prod.db";
    private static final byte[] SECOND = StorageContract.random(4096, 2);

    @AutoClose
    private final Closer drivers = new Closer();

    private CsiController csi;

    @BeforeEach
    void createVolume() {
        start(TargetFolder.storage("a", "a"));
        csi = driver();
        csi.create("db", 4, "");
    }

    private CsiController driver() {
        return drivers.add(new CsiController(folder, "admin", "prod", target.url));
    }

    private void writeAs(String node) throws IOException {
        try (BlockDevice disk = csi.open(ID, csi.publish(ID, node))) {
            disk.write(0, SECOND);
        }
    }

    @Test
    void aNodeThatStillWritesIsCutOffAndItsOldHostNeverReturns() throws IOException {
        Publication first = csi.publish(ID, "a");
        assertThat(driver().publish(ID, "a")).isEqualTo(first);
        assertFails(() -> csi.publish(ID, "b"), Code.FAILED_PRECONDITION, "still attached to node:a");
        AtomicLong written = new AtomicLong();
        try (BlockDevice disk = csi.open(ID, first)) {
            CompletableFuture<?> writer = CompletableFuture.runAsync(
                    () -> TargetFixture.call(() -> {
                        while (true) { // until a write fails
                            OperationCycle.count(disk, written.incrementAndGet());
                        }
                    }),
                    Thread.ofVirtual()::start);
            RunningTarget.waitUntil(() -> written.get() > 10);

            csi.unpublish(ID, "a");
            writeAs("b");
            csi.unpublish(ID, "b");
            assertThat(csi.publish(ID, "a").host().hostId())
                    .isNotEqualTo(first.host().hostId());

            assertThatThrownBy(writer::join).isNotNull();
        }
        assertThatThrownBy(() -> csi.open(ID, first)).isInstanceOf(DeviceException.class);
        assertThat(VolumeInventory.dataOf(api.get("volumes/" + ID))).startsWith(SECOND);
    }

    @Test
    void noCallOfAnyDriverSucceedsWhileAWriteOfTheUnpublishedNodeIsStalled() throws IOException {
        AtomicBoolean stalled = new AtomicBoolean();
        try (BlockDevice disk = csi.open(ID, csi.publish(ID, "a"))) {
            disks = (_, _) -> {
                stalled.set(true);
                return HookedDisks.STALL;
            };
            CompletableFuture<?> _ = disk.writeAsync(0, MemorySegment.ofArray(StorageContract.random(4096, 1)));
            RunningTarget.waitUntil(stalled::get);

            // Each call goes to a new driver, as after a kill. From the second on, the list of hosts is already as
            // asked.
            List<CompletableFuture<?>> calls = new ArrayList<>();
            for (Consumer<CsiController> call : List.<Consumer<CsiController>>of(
                    each -> each.unpublish(ID, "a"),
                    each -> each.unpublish(ID, "a"),
                    each -> each.publish(ID, "b"),
                    each -> each.publish(ID, "b"))) {
                CsiController driver = driver();
                JsonNode hosts = api.get("volumes/" + ID).path("hosts");
                boolean changesHosts = calls.size() % 2 == 0;
                calls.add(CompletableFuture.runAsync(() -> call.accept(driver), Thread.ofVirtual()::start));
                RunningTarget.waitUntil(() -> runningJobs() == calls.size()
                        && changesHosts
                                != api.get("volumes/" + ID).path("hosts").equals(hosts));
            }
            assertThat(api.get("jobs/" + api.get("jobs").at("/jobs/3/id").asText() + "?wait=1")
                            .path("state")
                            .asText())
                    .isEqualTo("running");
            assertThat(calls).noneMatch(CompletableFuture::isDone);

            disks = (_, _) -> HookedDisks.PASS;
            calls.forEach(CompletableFuture::join);
            writeAs("b");
        }
        assertThat(VolumeInventory.dataOf(api.get("volumes/" + ID))).startsWith(SECOND);
    }

    private long runningJobs() {
        return api.get("jobs").findValuesAsText("state").stream()
                .filter("running"::equals)
                .count();
    }

    @Test
    void ofManyDriversThatPublishAtOnceOnlyOneSucceeds() {
        List<CompletableFuture<Boolean>> calls =
                Stream.of("a", "b", "c", "d").map(node -> Map.entry(node, driver())).toList().stream()
                        .map(each -> CompletableFuture.supplyAsync(
                                        () -> each.getValue().publish(ID, each.getKey()), Thread.ofVirtual()::start)
                                .handle((_, failure) -> failure == null))
                        .toList();
        assertThat(calls.stream().filter(CompletableFuture::join)).hasSize(1);
        assertThat(api.get("volumes/" + ID).path("hosts")).hasSize(1);
    }

    @Test
    void readersShareAVolumeAndCannotWrite() throws IOException {
        String readers = RAW.replace("SINGLE_NODE_WRITER", "MULTI_NODE_READER_ONLY");
        csi.publish(ID, "a", readers, "");
        try (BlockDevice disk = csi.open(ID, csi.publish(ID, "b", readers, ""))) {
            assertThatThrownBy(() -> disk.write(0, SECOND)).isInstanceOf(DeviceException.class);
            csi.unpublish(ID, "a");
            disk.read(0, new byte[4096]);
        }
        assertFails(() -> csi.publish(ID, "b"), Code.ALREADY_EXISTS, "other access");
    }

    @Test
    void aNodeNeedsItsSecretsWhichLeaveTheTargetWithIt() throws IOException {
        Publication publication = csi.publish(
                ID, "a", RAW, map("secrets", "hostSecret=" + Secrets.HOST + "\\r\\n", "tlsKey=" + Secrets.TLS_KEY));
        assertThat(publication.toMap().toString()).doesNotContain("DHHC", "TLSkey");
        assertThatThrownBy(() -> csi.open(ID, publication)).isInstanceOf(DeviceException.class);
        TargetFolder.writePrivate(folder.resolve("host.key"), Secrets.HOST);
        TargetFolder.writePrivate(folder.resolve("host.psk"), Secrets.TLS_KEY);
        try (Initiator host = CsiController.hostOf(publication)
                        .secretFile(folder.resolve("host.key"))
                        .tlsKeyFile(folder.resolve("host.psk"))
                        .build();
                BlockDevice disk = host.open(CsiController.urisOf(ID, publication))) {
            disk.write(0, SECOND);
        }
        csi.unpublish(ID, "a");
        assertThat(folder.resolve("state/storage@a@prod.db.record")).content().doesNotContain("DHHC", "TLSkey", "node");
    }
}
