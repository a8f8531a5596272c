package io.blockwire.target.volume;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.blockwire.fabric.disk.DiskOp;
import io.blockwire.fabric.disk.DiskQueue;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.fabric.testing.RdmaProviderFixture;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.testing.Capsule;
import io.blockwire.target.testing.FaultyDisks;
import io.blockwire.target.testing.RawRdmaQueue;
import io.blockwire.target.testing.TargetTestBase;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Isolated;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests volumes on image files, through io_uring and through threads, on a working disk and on a failing disk. */
@ParameterizedClass
@ValueSource(booleans = {false, true})
@Isolated("a child process briefly shares the file locks of other tests")
class FileVolumeTest extends TargetTestBase {
    private static final int MIB = 1 << 20;
    private static final int FUA = 0x40;

    @Parameter
    boolean onThreads;

    /** Without io_uring the target uses threads, so these tests would pass without having touched io_uring. */
    @BeforeEach
    void needsIoUring() {
        if (!onThreads) {
            List<String> reasons = new ArrayList<>();
            DiskQueue.open(Runnable::run, reasons::add).close();
            assumeTrue(reasons.isEmpty() || System.getenv("CI") != null, "needs io_uring");
            assertThat(reasons).isEmpty();
        }
    }

    private RawRdmaQueue serve(String... sources) {
        return fixture.withoutIoUring(onThreads).serve(sources).io();
    }

    private long allocated(String name) throws Exception {
        Process stat =
                new ProcessBuilder("stat", "--format=%b", fixture.path(name).toString()).start();
        return 512 * Long.parseLong(stat.inputReader().readLine());
    }

    @Test
    void theFileIsARawImageOfWhatWasWrittenInEitherBlockSize() {
        RawRdmaQueue io = serve("small.img,size=4M", "large.img,size=4M,block=4096");
        for (int nsid = 1; nsid <= 2; nsid++) {
            int block = nsid == 1 ? 512 : 4096;
            for (int length : new int[] {block, 9 * block, MIB}) {
                byte[] data = RdmaProviderFixture.randomBytes(length, length);
                assertOk(io.writing(Capsule.write(3, length / block).nsid(nsid), data));
                assertThat(io.reading(Capsule.read(3, length / block).nsid(nsid), length)
                                .array())
                        .isEqualTo(data);
                assertThat(fixture.bytesOf(nsid == 1 ? "small.img" : "large.img", 3 * block, length))
                        .isEqualTo(data);
            }
        }
        assertThat(fixture.path("small.img")).hasSize(4 * MIB);
    }

    @Test
    void inCapsuleDataAtAnOddOffsetCanBeWrittenWithDirectIo() {
        byte[] data = RdmaProviderFixture.randomBytes(515, 1);
        assertOk(
                serve("a.img,size=1M").run(Capsule.write(0, 1).sgl(0x01, 3, 512).append(data)));
        assertThat(fixture.bytesOf("a.img", 0, 512)).isEqualTo(Arrays.copyOfRange(data, 3, 515));
    }

    @Test
    void aNewFileIsSparseAndDiscardingMakesItSoAgain() throws Exception {
        RawRdmaQueue io = serve("a.img,size=64M");
        assertThat(allocated("a.img")).isLessThan(64 << 10);
        io.writing(Capsule.write(0, 2048), filled(MIB, 1));
        io.writing(Capsule.write(2048, 2048), filled(MIB, 1));
        assertThat(allocated("a.img")).isGreaterThanOrEqualTo(2 * MIB);
        assertOk(io.run(Capsule.discard(1, 2047)));
        assertOk(io.run(Capsule.writeZeroes(2048, 2048).u8(51, 0x02)));
        assertThat(allocated("a.img")).isLessThan(MIB / 2);
        assertThat(fixture.bytesOf("a.img", 0, 512)).containsOnly(1);
        assertThat(fixture.bytesOf("a.img", 512, 2 * MIB)).containsOnly(0);
        assertThat(fixture.path("a.img")).hasSize(64 * MIB);
    }

    @Test
    void zeroesAreWrittenIfTheFileSystemSupportsNoFallocateMode() {
        RawRdmaQueue io = serve("a.img,size=4M");
        for (int lba = 0; lba < 8192; lba += 2048) {
            io.writing(Capsule.write(lba, 2048), filled(MIB, 7));
        }
        fixture.disks.fail(DiskOp.Kind.ZERO_RANGE, Errno.EOPNOTSUPP);
        fixture.disks.fail(DiskOp.Kind.PUNCH_HOLE, Errno.EOPNOTSUPP);
        assertOk(io.run(Capsule.writeZeroes(1, 8190)));
        assertThat(fixture.bytesOf("a.img", 512, 4 * MIB - 1024)).containsOnly(0);
        assertThat(List.of(fixture.bytesOf("a.img", 0, 512), fixture.bytesOf("a.img", 4 * MIB - 512, 512)))
                .containsOnly(filled(512, 7));
    }

    @Test
    void aReadOnlyVolumeRefusesEveryChange() {
        fixture.write("a.img", "x".repeat(8192));
        RawRdmaQueue io = serve("a.img,ro");
        for (Capsule change : List.of(
                Capsule.write(0, 1).withInCapsuleData(new byte[512]),
                Capsule.writeZeroes(0, 1),
                Capsule.discard(0, 1),
                Capsule.copy(8, 0, 1))) {
            assertStatus(io.run(change), 0x020, true);
        }
        assertOk(io.run(Capsule.flush()));
        assertThat(io.reading(Capsule.read(0, 16), 8192).array()).containsOnly('x');
    }

    @Test
    void flushAndFuaAreAnsweredOnlyAfterASyncThatFollowsTheData() {
        RawRdmaQueue io = serve("a.img,size=1M");
        for (Capsule durable : List.of(
                Capsule.flush(),
                Capsule.write(0, 1).u8(51, FUA).withInCapsuleData(new byte[512]),
                Capsule.writeZeroes(0, 1).u8(51, FUA),
                Capsule.copy(8, 0, 1, 2, 1).u8(51, FUA))) {
            fixture.disks.hold(op -> op.kind() == DiskOp.Kind.SYNC);
            io.send(durable);
            fixture.target.until(() -> fixture.disks.held() == 1);
            fixture.target.settle();
            assertThat(io.responses).isEmpty();
            fixture.disks.release();
            assertOk(io.next());
            assertThat(fixture.disks.log.getLast()).isEqualTo(DiskOp.Kind.SYNC);
        }
    }

    @Test
    void flushesThatArriveDuringASyncShareTheNextOne() {
        RawRdmaQueue io = serve("a.img,size=1M");
        fixture.disks.hold(_ -> true);
        io.send(Stream.generate(Capsule::flush).limit(20).toArray(Capsule[]::new));
        fixture.target.settle();
        fixture.disks.release();
        IntStream.range(0, 20).forEach(_ -> assertOk(io.next()));
        assertThat(fixture.disks.log).containsExactly(DiskOp.Kind.SYNC, DiskOp.Kind.SYNC);
    }

    @Test
    void aControllersShutdownIsCompleteOnlyAfterASync() {
        RawRdmaQueue admin =
                fixture.withoutIoUring(onThreads).serve("a.img,size=1M").admin();
        fixture.disks.hold(_ -> true);
        admin.run(Capsule.setCc(RawRdmaQueue.ENABLE | 1 << 14));
        fixture.target.until(() -> fixture.disks.held() == 1);
        assertThat(admin.run(Capsule.getProperty(0x1C)).result()).isEqualTo(0b0101);
        fixture.disks.release();
        fixture.target.until(() -> admin.run(Capsule.getProperty(0x1C)).result() == 0b1001);
    }

    @Test
    void eachDiskErrorGivesItsStatusAndAffectsNoOtherVolume() {
        RawRdmaQueue io = serve("bad.img,size=1M", "good.img,size=1M");
        fixture.disks.failingOnly(FaultyDisks.on(fixture.path("bad.img")));
        Map.of(Errno.ENOSPC, 0x081, Errno.EDQUOT, 0x081, Errno.EIO, 0x280, Errno.EROFS, 0x020)
                .forEach((errno, status) -> {
                    fixture.disks.fail(DiskOp.Kind.WRITE, errno);
                    assertStatus(io.writing(Capsule.write(0, 16), filled(8192, 1)), status, true);
                    assertOk(io.writing(Capsule.write(0, 16).nsid(2), filled(8192, 1)));
                });
        fixture.disks.fail(DiskOp.Kind.WRITE, Errno.EAGAIN);
        assertStatus(io.writing(Capsule.write(0, 1), new byte[512]), 0x006, false);

        fixture.disks.fail(DiskOp.Kind.READ, Errno.EIO);
        io.peer.put(0, filled(8192, 9));
        assertStatus(io.run(io.withKeyedSgl(Capsule.read(0, 16), 0, 8192)), 0x281, true);
        assertThat(io.peer.get(0, 8192))
                .as("a failed read sends no stale data from the buffer pool")
                .containsOnly(9);

        fixture.disks.failingOnly(_ -> false);
        assertOk(io.writing(Capsule.write(0, 1), new byte[512]));
        assertOk(io.run(Capsule.flush()));
        assertThat(fixture.admin().reading(Capsule.log(0x02, 512), 512).getLong(160))
                .as("media errors")
                .isEqualTo(2);
        fixture.passTimeUntil(() -> fixture.target.total(CounterSubject.VOLUME, Counter.ERRORS) == 6);
    }

    @Test
    void afterAFailedSyncFlushesFailUntilTheOperatorAcceptsTheLoss() {
        RawRdmaQueue io = serve("a.img,size=1M", "b.img,size=1M");
        UUID identity = fixture.volumeEntry("default/1").attributes().identity();
        fixture.disks.fail(DiskOp.Kind.SYNC, Errno.EIO);
        assertStatus(io.run(Capsule.flush()), 0x280, true);
        assertThat(fixture.path("state/sync-" + identity))
                .as("before the host is told")
                .content()
                .contains("failed=true");
        fixture.disks.fail(DiskOp.Kind.SYNC, 0);
        assertStatus(io.run(Capsule.flush()), 0x280, true);
        assertStatus(io.writing(Capsule.write(0, 1).u8(51, FUA), new byte[512]), 0x280, true);
        assertOk(io.run(Capsule.flush().nsid(2)));
        assertThat(fixture.admin().reading(Capsule.log(0x02, 512), 512).get(0))
                .as("critical warning")
                .isEqualTo((byte) 4);

        RawRdmaQueue after = fixture.restart().io();
        assertStatus(after.run(Capsule.flush()), 0x280, true);
        assertThat(fixture.acceptVolumes("default/1"))
                .singleElement()
                .asString()
                .startsWith("volume default/1: possible loss of writes accepted");
        assertOk(after.run(Capsule.flush()));
        assertOk(fixture.restart().io().run(Capsule.flush()));
        assertThat(fixture.volumeEntry("default/1").attributes().identity()).isEqualTo(identity);
    }

    @Test
    void shortReadsAndWritesAreContinued() {
        RawRdmaQueue io = serve("a.img,size=4M");
        fixture.disks.shortenTo(12 << 10);
        byte[] data = RdmaProviderFixture.randomBytes(MIB, 2);
        assertOk(io.writing(Capsule.write(8, 2048), data));
        assertThat(fixture.bytesOf("a.img", 4096, MIB)).isEqualTo(data);
        assertThat(io.reading(Capsule.read(8, 2048), MIB).array()).isEqualTo(data);
        assertThat(fixture.disks.log).hasSize(2 * Math.ceilDiv(1024, 12));
    }

    @Test
    void aReadPastTheEndOfATruncatedFileFails() {
        RawRdmaQueue io = serve("a.img,size=1M");
        fixture.resize("a.img", 4096);
        assertStatus(io.run(io.withKeyedSgl(Capsule.read(0, 16), 0, 8192)), 0x302, false);
    }

    @Test
    void anExistingEmptyFileIsGrownToTheConfiguredSize() {
        fixture.write("disk.img", "");
        fixture.serve("disk.img,size=1M");
        assertThat(fixture.volumeEntry("default/1").attributes().size()).isEqualTo(1 << 20);
    }
}
