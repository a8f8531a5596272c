package io.blockwire.target.volume;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.blockwire.fabric.disk.DiskFile;
import io.blockwire.fabric.disk.DiskInfo;
import io.blockwire.target.config.Export;
import io.blockwire.target.control.Reload;
import io.blockwire.target.testing.Capsule;
import io.blockwire.target.testing.FaultyDisks;
import io.blockwire.target.testing.RawRdmaQueue;
import io.blockwire.target.testing.TargetFixture;
import io.blockwire.target.testing.TargetTestBase;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Tests that a disk which stops answering reorders no writes, and delays no other volume or connection. */
class StallTest extends TargetTestBase {
    private static final int MIB = 1 << 20;

    @BeforeEach
    void serve() {
        fixture.serve("slow.img,size=256M", "fast.img,size=8M");
        fixture.disks.hold(FaultyDisks.on(fixture.path("slow.img")));
    }

    @Test
    void keepAlivesNewConnectionsAndOtherVolumesWorkThroughATwentySecondStall() {
        RawRdmaQueue admin = RawRdmaQueue.controller(fixture.target, Export.DEFAULT_NQN, 5000);
        List<RawRdmaQueue> queues = IntStream.rangeClosed(1, 4)
                .mapToObj(qid -> admin.ioQueue(qid, 128))
                .toList();
        for (RawRdmaQueue io : queues) { // far more data than the buffer pool holds
            for (int i = 0; i < 120; i++) {
                io.send(
                        i % 10 == 0
                                ? Capsule.flush()
                                : io.withKeyedSgl(
                                        i % 2 == 0 ? Capsule.read(2048L * i, 2048) : Capsule.write(2048L * i, 2048),
                                        MIB,
                                        MIB));
            }
        }
        for (int second = 0; second < 20; second += 2) {
            fixture.target.advance(Duration.ofSeconds(2));
            assertOk(admin.run(Capsule.of(0x18, 0)));
            for (RawRdmaQueue io : List.of(queues.get(second % 4), fixture.io())) {
                assertOk(io.writing(Capsule.write(0, 2048).nsid(2), filled(MIB, second)));
                assertOk(io.run(Capsule.flush().nsid(2)));
                assertOk(io.run(Capsule.copy(4096, 0, 2048).nsid(2)));
                assertThat(io.reading(Capsule.read(4096, 2048).nsid(2), MIB).array())
                        .isEqualTo(filled(MIB, second));
            }
        }
        fixture.disks.release();
        queues.forEach(io -> IntStream.range(0, 120).forEach(_ -> assertOk(io.next())));
    }

    @Test
    void aWriteThatStallsPastTheHostsTimeoutCannotOverwriteANewerWrite() {
        RawRdmaQueue admin = fixture.admin();
        RawRdmaQueue old = admin.ioQueue(1, 16);
        old.send(
                Capsule.write(0, 8).withInCapsuleData(filled(4096, 1)),
                Capsule.write(7, 2).withInCapsuleData(filled(1024, 2)),
                Capsule.discard(0, 1, 100, 1));
        fixture.target.advance(Duration.ofSeconds(30));
        assertThat(fixture.disks.held()).isOne();
        admin.close();
        old.close();
        fixture.disks.hold(_ -> false);

        RawRdmaQueue again = fixture.io();
        again.send(Capsule.write(0, 8).withInCapsuleData(filled(4096, 3)));
        assertOk(again.run(Capsule.write(100, 1).withInCapsuleData(filled(512, 4))));
        assertThat(fixture.disks.log)
                .as("the overwrite waits for the stalled write")
                .hasSize(2);
        fixture.disks.release();
        assertOk(again.next());
        fixture.target.awaitConnections(2);
        assertThat(fixture.bytesOf("slow.img", 0, 4096)).containsOnly(3);
        assertThat(fixture.bytesOf("slow.img", 4096, 512))
                .as("the write that had not started was dropped")
                .containsOnly(0);
        assertThat(fixture.bytesOf("slow.img", 51200, 512)).containsOnly(4);
    }

    @Test
    void aQueueWithIoOnTwoStalledVolumesStillGetsBuffersForAThird() {
        fixture.reload(TargetFixture.export("default", "slow.img", "fast.img", "ram:1M"));
        fixture.disks.hold(_ -> true);
        RawRdmaQueue io = fixture.io();
        IntStream.range(0, 16)
                .forEach(i -> io.send(io.withKeyedSgl(Capsule.read(0, 2048).nsid(1 + i % 2), MIB, MIB)));
        assertThat(io.reading(Capsule.read(0, 2048).nsid(3), MIB).array()).containsOnly(0);
    }

    @Test
    void controllerShutdownsShareTheirFlushes() {
        RawRdmaQueue admin = fixture.admin();
        IntStream.range(0, 200).forEach(i -> admin.run(Capsule.setCc(i % 2 << 14)));
        fixture.disks.release();
        fixture.target.until(() -> admin.run(Capsule.getProperty(0x1C)).result() == 0b1000);
        assertThat(fixture.disks.log.size())
                .as("at most 100 syncs of the fast disk, and 2 of the stalled disk")
                .isLessThanOrEqualTo(102);
    }

    @Test
    void aReadWaitsForAnEarlierWriteOfItsBlocksAndForNoOther() {
        RawRdmaQueue io = fixture.io();
        io.send(Capsule.write(0, 1).withInCapsuleData(filled(512, 1)));
        fixture.target.until(() -> fixture.disks.held() == 1);
        fixture.disks.hold(_ -> false);
        io.send(io.withKeyedSgl(Capsule.read(0, 2), MIB, 1024));
        assertThat(io.reading(Capsule.read(1, 1), 512).array()).containsOnly(0);
        fixture.disks.release();
        IntStream.range(0, 2).forEach(_ -> assertOk(io.next()));
        assertThat(io.peer.get(MIB, 512)).containsOnly(1);
    }

    @Test
    void theRestOfADiscardIsDroppedWithItsConnection() {
        RawRdmaQueue old = fixture.io();
        old.send(Capsule.discard(0, 8, 100, 8));
        fixture.target.until(() -> fixture.disks.held() == 1);
        old.close();
        fixture.disks.hold(_ -> false);
        assertOk(fixture.io().run(Capsule.write(100, 1).withInCapsuleData(filled(512, 4))));
        fixture.disks.release();
        fixture.target.awaitConnections(3);
        assertThat(fixture.bytesOf("slow.img", 51200, 512)).containsOnly(4);
    }

    @Test
    void aVolumeThatIsRemovedUnderLoadDrainsFirst() {
        RawRdmaQueue io = fixture.io();
        IntStream.range(0, 32).forEach(i -> io.send(Capsule.write(i % 16, 1).withInCapsuleData(filled(512, i))));
        fixture.target.until(() -> fixture.disks.held() == 16);
        String rest =
                "[export.default]\nallow-any-host = true\n[export.default.volume.2]\nsource = 'fast.img,size=8M'\n";
        Reload.Result result = fixture.target.target.reload(new Reload(fixture.configure(rest), false, true, Set.of()));
        assertStatus(io.run(Capsule.flush()), 0x002, true);
        assertOk(io.run(Capsule.flush().nsid(2)));
        assertThat(result.drained()).isNotDone();

        fixture.disks.release();
        IntStream.range(0, 32).forEach(_ -> assertOk(io.next()));
        fixture.target.until(result.drained()::isDone);
        IntStream.range(0, 16)
                .forEach(i ->
                        assertThat(fixture.bytesOf("slow.img", 512 * i, 512)).containsOnly(16 + i));
        Path image = fixture.path("slow.img");
        DiskFile.open(image, DiskInfo.of(image).orElseThrow(), false).close();
    }

    @Test
    void abortEndsWaitingCommandsButNotCommandsAtTheDisk() {
        RawRdmaQueue admin = fixture.admin();
        RawRdmaQueue io = admin.ioQueue(1, 64);
        io.send(
                Capsule.write(0, 1).cid(1).withInCapsuleData(filled(512, 1)),
                Capsule.write(0, 1).cid(2).withInCapsuleData(filled(512, 2)));
        IntStream.range(10, 20)
                .forEach(cid -> io.send(io.withKeyedSgl(Capsule.read(0, 2048).cid(cid), 0, MIB)));
        fixture.target.settle();
        for (int cid : new int[] {2, 19}) { // one waits for the LBA range lock, and one for admission
            assertThat(admin.run(Capsule.of(0x08, 0, cid << 16 | 1)).result()).isZero();
            assertThat(io.responses)
                    .extracting(Capsule.Response::cid, Capsule.Response::status)
                    .containsExactly(tuple(cid, 0x007));
            io.responses.clear();
        }
        for (int cid : new int[] {1, 99}) {
            assertThat(admin.run(Capsule.of(0x08, 0, cid << 16 | 1)).result()).isOne();
        }
        fixture.disks.release();
        IntStream.range(0, 10).forEach(_ -> assertOk(io.next()));
        assertThat(fixture.bytesOf("slow.img", 0, 512)).containsOnly(1);
    }

    @Test
    void aStoppingTargetAnswersStartedCommandsBeforeItDisconnects() {
        RawRdmaQueue io = fixture.io();
        io.send(Capsule.write(0, 1).withInCapsuleData(filled(512, 5)));
        fixture.target.until(() -> fixture.disks.held() == 1);
        fixture.disks.release();
        fixture.target.stepHostsWithTarget();
        assertThat(fixture.target.target.stop()).isTrue();
        assertOk(io.responses.getFirst());
        assertThat(fixture.bytesOf("slow.img", 0, 512)).containsOnly(5);
    }
}
