package io.blockwire.system;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.csi.model.Publication;
import io.blockwire.fabric.testing.CephTestCluster;
import io.blockwire.fabric.testing.RdmaProviderFixture;
import io.blockwire.initiator.BlockDevice;
import io.blockwire.initiator.Initiator;
import io.blockwire.system.volumes.CsiController;
import io.blockwire.system.volumes.OperationCycle;
import io.blockwire.system.volumes.OrderedWrites;
import io.blockwire.system.volumes.TargetFolder;
import io.blockwire.system.volumes.VolumeInventory;
import io.blockwire.target.testing.TargetFixture;
import io.grpc.Status;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.api.parallel.Isolated;

/**
 * Tests managed volumes on two gateways of one Ceph pool. The system property {@code blockwire.test.release} may name
 * the launcher of an earlier release, which then shares the pool as a third gateway.
 */
@Tag("ceph")
@Timeout(600)
@Isolated("other tests kill gateways of the same pool")
class CephVolumeGatewaysIT extends ManagedVolumeDaemonTestBase {
    private static final String SIZE = "{'storage': 'pool', 'size_bytes': 4194304}";

    private final CephTestCluster ceph = CephTestCluster.shared();

    private Gateway gateway(String name, String more) throws IOException {
        TargetFolder.configure(
                folder.resolve(name),
                ceph.tomlTable()
                        + TargetFolder.storage("pool", "rbd:rbd")
                        + TargetFolder.storage("local", "local")
                        + more);
        Gateway gateway = serve(folder.resolve(name));
        processes.defer(
                () -> { // a gateway that stops in order frees its place in the pool
                    gateway.daemon().process().destroy();
                    gateway.daemon().process().onExit().join();
                });
        return gateway;
    }

    private static void waitUntil(BooleanSupplier condition) {
        RdmaProviderFixture.until(condition, () -> LockSupport.parkNanos(10_000_000));
    }

    @Test
    void aVolumeIsServedAndManagedThroughEitherGateway() throws Exception {
        manageThroughBoth(gateway("a", ""), gateway("b", ""));
    }

    private void manageThroughBoth(Gateway a, Gateway b) throws Exception {
        a.api().change("PUT", "volumes/db", SIZE);
        long startNs = System.nanoTime();
        waitUntil(() -> b.api().get("volumes").findValuesAsText("name").contains("db")); // a list does not ask Ceph
        System.out.println(
                "the other gateway had the volume after " + (System.nanoTime() - startNs) / 1_000_000 + " ms");
        assertThat(b.api()
                        .send("PUT", "volumes/db", "{'storage': 'local', 'size_bytes': 512}")
                        .code())
                .isEqualTo("name_taken");
        assertThat(b.api().allow("db").path("identifiers"))
                .isEqualTo(a.api().get("volumes/db").path("identifiers"));
        waitUntil(() -> TargetFixture.call(
                        () -> host.discover(a.daemon().addresses().getFirst()))
                .containsAll(List.of(a.uriOf("db"), b.uriOf("db")))); // by a referral
        b.api().createAndAllow("log", SIZE);
        try (BlockDevice db = host.open(b.uriOf("db"));
                BlockDevice log = host.open(a.uriOf("log"));
                OrderedWrites load = new OrderedWrites(db, log)) {
            for (Gateway each :
                    List.of(a, b)) { // each volume is written through one gateway, and snapshotted through both
                String name = each.home().getFileName().toString();
                long[] acknowledged = load.progress();
                each.api().snapshot(name, "db", "log");
                load.verify(acknowledged, a.api().dataOf("db", name), b.api().dataOf("log", name));
            }
            a.api().post("volumes/db/resize", "{'size_bytes': 8388608}");
            waitUntil(() -> db.info().size() == 8 << 20);
        }
        assertDenyFencesThroughTheOtherGateway(a, b);
        a.api().post("volumes/db/snapshots/a/rollback", "");
        b.api().allow("db");
        try (BlockDevice db = host.open(b.uriOf("db"))) {
            byte[] data = new byte[OrderedWrites.BYTES];
            db.read(0, data);
            assertThat(Arrays.mismatch(data, a.api().dataOf("db", "a"))).isEqualTo(-1);
        }
        b.api().post("volumes/log/move", "{'to': 'local'}");
        assertThat(a.api().send("GET", "volumes/log", "").code()).isEqualTo("not_found");
        b.api().post("volumes/log/move", "{'to': 'pool'}");
        List.of("db", "log").forEach(a.api()::delete);
        assertThat(b.api().send("GET", "volumes/db", "").code()).isEqualTo("not_found");
        assertThat(VolumeInventory.imagesIn(ceph)).isEmpty();
        assertThat(log()).doesNotContain("ERROR");
    }

    private void assertDenyFencesThroughTheOtherGateway(Gateway managing, Gateway serving) throws Exception {
        AtomicLong written = new AtomicLong();
        try (ExecutorService thread = Executors.newSingleThreadExecutor();
                BlockDevice db = impatientHost.open(serving.uriOf("db"))) {
            countUntilFailure(thread, db, written);
            waitUntil(() -> written.get() > 10);
            managing.api().deny("db");
            managing.api().snapshot("denied", "db");
            assertThat(OperationCycle.countIn(managing.api()))
                    .isEqualTo(ByteBuffer.wrap(managing.api().dataOf("db", "denied"))
                            .getLong());
        }
    }

    @Test
    void theCsiDriverMovesAVolumeOffANodeThatWritesThroughAFrozenGateway() throws Exception {
        Gateway a = gateway("a", "");
        Gateway b = gateway("b", "");
        CsiController csi = processes.add(new CsiController(
                a.home(), "admin", "prod", a.daemon().apiUrl(), b.daemon().apiUrl()));
        String storage = "parameters { key: 'storage' value: 'pool' }";
        CsiController.assertFails(
                () -> csi.create("db", 4, storage.replace("pool", "local")),
                Status.Code.INVALID_ARGUMENT,
                "is a folder");
        String id = csi.create("db", 4, storage).getVolumeId();
        Publication first = csi.publish(id, "first");
        assertThat(first.connect().addresses())
                .map(Object::toString)
                .containsExactly(
                        a.daemon().addresses().getFirst(),
                        b.daemon().addresses().getFirst());
        AtomicLong written = new AtomicLong();
        byte[] data = RdmaProviderFixture.randomBytes(4096, 1);
        try (ExecutorService thread = Executors.newSingleThreadExecutor();
                Initiator node = Initiator.builder()
                        .hostNqn(first.host().nqn())
                        .timeout(Duration.ofSeconds(20))
                        .build();
                BlockDevice db = node.open(b.uriOf(id))) {
            countUntilFailure(thread, db, written);
            waitUntil(() -> written.get() > 10);
            signal(b, "STOP");
            processes.defer(b::kill);
            csi.unpublish(id, "first");
            try (BlockDevice moved = csi.open(id, csi.publish(id, "second"))) {
                moved.write(0, data);
            }
            signal(b, "CONT"); // it still has the first node's write
        }
        assertThat(VolumeInventory.dataOf(a.api().get("volumes/" + id))).startsWith(data);

        // The driver goes on through the other gateway, but cannot tell that a volume is gone.
        waitUntil(() -> b.api()
                .send("GET", "volumes/" + id, "")
                .json()
                .path("state")
                .asText()
                .equals("online"));
        a.daemon().process().destroy();
        a.daemon().process().waitFor();
        csi.unpublish(id, "second");
        csi.delete(id);
        CsiController.assertFails(
                () -> csi.delete(id), Status.Code.UNAVAILABLE, a.daemon().apiUrl());
        assertThat(VolumeInventory.imagesIn(ceph)).isEmpty();
        b.daemon().process().destroy();
        b.daemon().process().waitFor();
    }

    private void signal(Gateway gateway, String name) throws Exception {
        assertThat(run(processBuilder(Stream.of(
                                "bash",
                                "-c",
                                "kill -" + name + " "
                                        + gateway.daemon().process().pid())))
                        .status())
                .isZero();
    }

    @Test
    void aDenyFencesAFrozenGatewayAndTheSurvivorUndoesItsMove() throws Exception {
        Gateway a = gateway("a", "");
        Gateway b = gateway("b", "");
        b.api().createAndAllow("db", SIZE);
        try (BlockDevice db = host.open(b.uriOf("db"))) {
            db.write(0, RdmaProviderFixture.randomBytes(4 << 20, 1));
        }
        String job = b.api().start("POST", "volumes/db/move", "{'to': 'local', 'bandwidth': 65536}");
        waitUntil(() -> b.api().get("jobs/" + job).path("done_bytes").asLong() > 0);
        signal(b, "STOP");
        processes.defer(b::kill);
        assertThat(a.api().deny("db").path("hosts")).isEmpty();
        assertThat(log()).contains("fenc");
        waitUntil(() -> a.api().get("volumes/db").path("operation").isNull());
        b.kill();
        assertThat(VolumeInventory.dataOf(a.api().get("volumes/db")))
                .isEqualTo(RdmaProviderFixture.randomBytes(4 << 20, 1));
        deleteAll(a.api());
        assertThat(VolumeInventory.imagesIn(ceph)).isEmpty();
    }

    @Test
    @EnabledIfSystemProperty(named = "blockwire.test.release", matches = ".+")
    void aGatewayOfAnEarlierReleaseGoesOnSharingThePool() throws Exception {
        String image = "rbd:rbd/" + ceph.createImage(OrderedWrites.BYTES >> 20);
        Path oldLog = folder.resolve("old.log");
        RunningDaemon old = awaitReady(processBuilder(Stream.of(
                        System.getProperty("blockwire.test.release"),
                        "serve",
                        "--listen=nvme+tcp://127.0.0.1:0",
                        "--pool-size=32M",
                        image))
                .redirectError(oldLog.toFile())
                .start());
        String export = "[export.default]\nallow-any-host = true\nvolume.1 = { source = '" + image + "' }\n";
        Gateway a = gateway("a", export);
        try (BlockDevice shared = host.open(old.addresses().getFirst(), a.uriOf("default"));
                OrderedWrites load = new OrderedWrites(shared)) {
            manageThroughBoth(a, gateway("b", export));
            load.progress();
            assertThat(Files.readString(oldLog)).contains("has connected").doesNotContain("ERROR", "WARN");
            old.process().destroyForcibly();
            load.progress();
            load.close();
            load.verify(load.progress(), ceph.export(image.substring("rbd:".length())));
        }
    }
}
