package io.blockwire.target.nvme;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.disk.DiskOp;
import io.blockwire.fabric.testing.RawPdus;
import io.blockwire.target.state.FileStateStore;
import io.blockwire.target.state.StateRow;
import io.blockwire.target.state.StateStore;
import io.blockwire.target.testing.Capsule;
import io.blockwire.target.testing.RawRdmaQueue;
import io.blockwire.target.testing.TargetTestBase;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Tests NVMe reservations among three hosts. Hosts a and b start registered, with keys 0xA and 0xB; c does not. */
class ReservationTest extends TargetTestBase {
    private static final int CONFLICT = 0x083;

    private final List<RawRdmaQueue> admins = new ArrayList<>();
    private RawRdmaQueue a;
    private RawRdmaQueue b;
    private RawRdmaQueue c;

    @BeforeEach
    void serve() {
        fixture.serve("a.img,size=1M");
        connect();
        assertThat(List.of(register(a, 0, 0, 0xA), register(b, 0, 0, 0xB))).containsOnly(0);
    }

    private void connect() {
        admins.clear();
        Stream.of("a", "b", "c")
                .forEach(name -> admins.add(fixture.admin("default", "nqn.2026-12.com.example:" + name, 0)));
        a = admins.get(0).ioQueue(1, 16);
        b = admins.get(1).ioQueue(1, 16);
        c = admins.get(2).ioQueue(1, 16);
    }

    private static Capsule command(int opcode, int cdw10, long... keys) {
        ByteBuffer data = RawPdus.fields(8 * keys.length);
        LongStream.of(keys).forEach(data::putLong);
        return Capsule.of(opcode, 1, cdw10).withInCapsuleData(data.array());
    }

    private static int register(RawRdmaQueue host, int cdw10, long key, long newKey) {
        return host.run(command(0x0D, cdw10, key, newKey)).status();
    }

    private static int acquire(RawRdmaQueue host, int action, int type, long key, long preemptKey) {
        return host.run(command(0x11, type << 8 | action, key, preemptKey)).status();
    }

    private static int release(RawRdmaQueue host, int action, int type, long key) {
        return host.run(command(0x15, type << 8 | action, key)).status();
    }

    /**
     * Returns a Reservation Report as text: the generation, the type, and the registered keys. A star follows the key
     * of a reservation holder.
     */
    private String report() {
        ByteBuffer page = c.reading(Capsule.of(0x0E, 1, 255, 1), 1024);
        return "gen " + page.getInt(0) + " type " + page.get(4)
                + IntStream.rangeClosed(1, page.getShort(5))
                        .mapToObj(i -> " " + Long.toHexString(page.getLong(64 * i + 8))
                                + (page.get(64 * i + 2) == 1 ? "*" : ""))
                        .collect(Collectors.joining());
    }

    /** Returns whether the host may read and write: "rw", "r-" or "--". */
    private static String access(RawRdmaQueue host) {
        Set<Integer> reads = Stream.of(
                        host.withKeyedSgl(Capsule.read(0, 1), 0, 512),
                        Capsule.compare(99, 1).withInCapsuleData(new byte[512]))
                .map(each -> host.run(each).status())
                .collect(Collectors.toSet());
        Set<Integer> writes = Stream.of(
                        Capsule.write(0, 1).withInCapsuleData(new byte[512]),
                        Capsule.flush(),
                        Capsule.writeZeroes(0, 1),
                        Capsule.discard(0, 1),
                        Capsule.copy(1, 0, 1))
                .map(each -> host.run(each).status())
                .collect(Collectors.toSet());
        assertThat(List.of(reads, writes)).isSubsetOf(List.of(Set.of(0), Set.of(CONFLICT)));
        return (reads.contains(0) ? "r" : "-") + (writes.contains(0) ? "w" : "-");
    }

    /** Reads all of a host's reservation notifications, and returns their types. */
    private List<Integer> notifications(int host) {
        return Stream.generate(() -> (int)
                        admins.get(host).reading(Capsule.log(0x80, 64), 64).get(8))
                .limit(100)
                .takeWhile(type -> type != 0)
                .toList();
    }

    @ParameterizedTest
    @CsvSource({"1,r-,r-", "2,--,--", "3,rw,r-", "4,rw,--", "5,rw,r-", "6,rw,--"})
    void eachTypeGivesTheSpecifiedAccessBeforeAndAfterARestart(int type, String registrant, String nonRegistrant) {
        assertThat(acquire(a, 0, type, 0xA, 0)).isZero();
        for (int run = 0; run < 2; run++) {
            assertThat(List.of(access(a), access(b), access(c))).containsExactly("rw", registrant, nonRegistrant);
            assertThat(report()).isEqualTo("gen 2 type " + type + " a* b" + (type >= 5 ? "*" : ""));
            fixture.restart();
            connect();
        }
        assertThat(release(a, 0, type, 0xA)).isZero();
        assertThat(access(c)).isEqualTo("rw");
        assertThat(notifications(1)).isEqualTo(type <= 2 ? List.of() : List.of(2));
        assertThat(notifications(0)).isEmpty();
    }

    @Test
    void wrongKeysAndFieldsChangeNothing() {
        acquire(a, 0, 1, 0xA, 0);
        assertThat(List.of(
                        register(a, 0, 0, 0x1),
                        register(a, 1, 0x1, 0),
                        register(a, 2, 0x1, 0x2),
                        register(c, 1 | 8, 0, 0),
                        acquire(b, 0, 1, 0xB, 0),
                        acquire(a, 0, 2, 0xA, 0),
                        acquire(c, 1, 1, 0, 0xA),
                        acquire(b, 1, 1, 0xB, 0x77),
                        release(b, 1, 0, 0xA)))
                .containsOnly(CONFLICT);
        assertThat(List.of(
                        register(c, 0, 0, 0),
                        register(c, 3, 0, 1),
                        register(c, 1 << 30, 0, 1),
                        acquire(a, 0, 7, 0xA, 0),
                        acquire(a, 3, 1, 0xA, 0),
                        acquire(a, 8, 1, 0xA, 0),
                        acquire(b, 1, 1, 0xB, 0),
                        release(a, 0, 2, 0xA),
                        release(a, 2, 1, 0xA)))
                .containsOnly(0x002);
        assertThat(List.of(acquire(a, 0, 1, 0xA, 0), release(b, 0, 1, 0xB))).containsOnly(0);
        assertStatus(c.run(c.withKeyedSgl(Capsule.of(0x0E, 1, 255, 0), 0, 1024)), 0x018, true);
        assertThat(report()).isEqualTo("gen 2 type 1 a* b");
    }

    @Test
    void aReservationFollowsItsHoldersRegistration() {
        acquire(a, 0, 3, 0xA, 0);
        assertThat(register(a, 2 | 8, 0, -1)).isZero();
        assertThat(report()).isEqualTo("gen 3 type 3 ffffffffffffffff* b");
        assertThat(register(a, 1, -1, 0)).isZero();
        assertThat(report()).isEqualTo("gen 4 type 0 b");
        assertThat(notifications(1)).containsExactly(2);

        register(a, 0, 0, 0xA);
        acquire(a, 0, 6, 0xA, 0);
        register(a, 1, 0xA, 0);
        assertThat(report()).as("all registrants hold it").isEqualTo("gen 6 type 6 b*");
        register(b, 2, 0xB, 0);
        assertThat(report()).isEqualTo("gen 7 type 0");
    }

    @Test
    void preemptAndClearNotifyTheAffectedHosts() {
        register(c, 0, 0, 0xC);
        acquire(a, 0, 1, 0xA, 0);
        admins.get(0).send(Capsule.of(0x0C, 0));
        assertThat(acquire(b, 1, 5, 0xB, 0xA)).isZero();
        assertThat(admins.get(0).next().result()).isEqualTo(0x80_0006);
        assertThat(report()).isEqualTo("gen 4 type 5 b* c*");
        assertThat(List.of(notifications(0), notifications(1), notifications(2)))
                .containsExactly(List.of(1), List.of(), List.of(2));

        register(a, 0, 0, 0xA);
        assertOk(admins.get(2).run(Capsule.of(0x09, 1, 0x82, 0b0010)));
        assertThat(acquire(a, 1, 2, 0xA, 0)).isZero();
        assertThat(report()).isEqualTo("gen 6 type 2 a*");
        assertThat(List.of(notifications(1), notifications(2)))
                .as("host c has masked the notification")
                .containsExactly(List.of(1), List.of());

        register(b, 0, 0, 0xB);
        assertThat(release(b, 1, 0, 0xB)).isZero();
        assertThat(report()).isEqualTo("gen 8 type 0");
        assertThat(notifications(0)).containsExactly(3);
    }

    @Test
    void afterPreemptAndAbortNoWriteOfThePreemptedHostIsInProgress() {
        acquire(a, 0, 1, 0xA, 0);
        fixture.disks.hold(_ -> true);
        a.send(
                Capsule.write(0, 1).cid(1).withInCapsuleData(filled(512, 1)),
                Capsule.write(0, 2).cid(2).withInCapsuleData(filled(1024, 2)));
        fixture.target.until(() -> fixture.disks.held() == 1);
        b.send(command(0x11, 1 << 8 | 2, 0xB, 0xA));
        assertThat(a.next())
                .extracting(Capsule.Response::cid, Capsule.Response::status)
                .containsExactly(2, 0x007);
        fixture.target.settle();
        assertThat(b.responses).as("the disk still has a write").isEmpty();
        fixture.disks.release();
        assertOk(b.next());
        assertOk(a.next());
        assertThat(access(a)).isEqualTo("r-");
        assertThat(fixture.bytesOf("a.img", 512, 512)).containsOnly(0);
    }

    @Test
    void aWriteThatWaitedIsCheckedAgainstTheReservationWhenItRuns() {
        fixture.disks.hold(_ -> true);
        c.send(
                Capsule.write(0, 1).cid(1).withInCapsuleData(filled(512, 1)),
                Capsule.write(0, 1).cid(2).withInCapsuleData(filled(512, 2)));
        fixture.target.until(() -> fixture.disks.held() == 1);
        acquire(a, 0, 1, 0xA, 0);
        fixture.disks.release();
        assertThat(List.of(c.next().status(), c.next().status())).containsExactly(0, CONFLICT);
    }

    @Test
    void aFuaWriteThatReachedTheDiskIsSyncedAndSucceedsDespiteANewReservation() {
        fixture.disks.hold(op -> op.kind() == DiskOp.Kind.WRITE);
        c.send(Capsule.write(0, 1).u8(51, 0x40).withInCapsuleData(filled(512, 1)));
        fixture.target.until(() -> fixture.disks.held() == 1);
        acquire(a, 0, 1, 0xA, 0);
        fixture.disks.release();
        assertOk(c.next());
        assertThat(fixture.disks.log).endsWith(DiskOp.Kind.SYNC);
    }

    @Test
    void aPreemptDoesNotQueueBehindThePreemptedHostsWrites() {
        acquire(a, 0, 1, 0xA, 0);
        fixture.disks.hold(_ -> true);
        IntStream.range(0, 15).forEach(_ -> a.send(a.withKeyedSgl(Capsule.write(0, 2048), 0, 1 << 20)));
        fixture.target.settle();
        b.send(command(0x11, 1 << 8 | 2, 0xB, 0xA));
        IntStream.range(0, 14).forEach(_ -> assertThat(a.next().status()).isEqualTo(0x007));
    }

    @Test
    void aChangeThatCannotBeSavedIsRefused() throws IOException {
        Files.createDirectory(fixture.path("state/reservations-"
                + fixture.volumeEntry("default/1").attributes().identity() + ".new"));
        assertThat(acquire(a, 0, 1, 0xA, 0)).isEqualTo(0x006);
        assertThat(report()).isEqualTo("gen 2 type 0 a b");
    }

    @Test
    void aNonPersistentReservationSurvivesARestartButNotAReboot() {
        acquire(a, 0, 1, 0xA, 0);
        assertThat(admins.get(0).run(Capsule.of(0x0A, 1, 0x83)).result()).isOne();
        assertOk(admins.get(0).run(Capsule.of(0x09, 1, 0x83, 0)));
        fixture.restart();
        connect();
        assertThat(report()).isEqualTo("gen 2 type 1 a* b");

        StateStore state = new FileStateStore(fixture.path("state"));
        String name =
                "reservations-" + fixture.volumeEntry("default/1").attributes().identity();
        List<StateRow> rows = state.read(name, all -> all).orElseThrow();
        rows.getFirst().fields().put("boot", "an earlier one");
        state.write(name, rows);
        fixture.restart();
        connect();
        assertThat(report()).isEqualTo("gen 0 type 0");
    }
}
