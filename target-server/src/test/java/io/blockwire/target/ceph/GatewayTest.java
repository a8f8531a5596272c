package io.blockwire.target.ceph;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.Closer;
import io.blockwire.target.config.PathState;
import io.blockwire.target.reservation.ReservationState;
import io.blockwire.target.reservation.ReservationType;
import io.blockwire.target.reservation.Reservations;
import io.blockwire.target.reservation.Transition;
import io.blockwire.target.volume.Outcome;
import io.blockwire.target.volume.SharedVolume;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import java.util.zip.CRC32C;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The rules between gateways, without Ceph. */
class GatewayTest {
    @AutoClose
    private final Closer resources = new Closer();

    private final FakePool pool = new FakePool();
    private final Server a = new Server("a");
    private final Server b = new Server("b");

    /** A gateway that serves the one image. */
    private final class Server {
        final FakePool.Node node;
        final ImageOwnership share;
        final SharedVolume disk;

        Server(String name) {
            node = pool.start(name);
            share = node.gateway.open("image", true);
            disk = resources.add(new SharedVolume(share.ownership, share.reservations));
            pool.pass(300);
        }

        PathState shown() {
            disk.reconcile();
            return disk.volume.pathState();
        }

        CompletableFuture<Reservations.Result> reserve(String host) {
            return share.reservations.change(host, state -> {
                state.register(1);
                return state.acquire(ReservationType.EXCLUSIVE_ACCESS);
            });
        }
    }

    @Test
    void theFirstToComeIsPreferredAndBothRead() {
        assertThat(List.of(a.shown(), b.shown())).containsExactly(PathState.OPTIMIZED, PathState.NON_OPTIMIZED);
        assertThat(List.of(a.node.gateway.lease.gatewayId(), b.node.gateway.lease.gatewayId()))
                .containsExactly(1, 2);
        b.disk.read();
        pool.pass(60_000);
        assertThat(b.disk.outcomes).containsExactly(Outcome.OK);
        assertThat(a.shown()).isEqualTo(PathState.OPTIMIZED);
        assertThat(pool.blocked).isEmpty();
    }

    @Test
    void aWriteOnTheOtherGatewayMovesTheImageOnceTheOwnersWritesHaveEndedAndMustThenBeSentAgain() {
        a.disk.write();
        b.disk.write();
        int old = a.disk.volume.epoch();
        pool.pass(8000);
        assertThat(List.of(a.share.ownership.isOurs(), b.share.ownership.isOurs()))
                .containsOnly(false);

        a.disk.endWrite();
        pool.pass(100);
        assertThat(b.disk.reconcile()).isZero();
        assertThat(b.disk.outcomes).containsExactly(Outcome.PATH_CHANGED);
        b.disk.write();
        assertThat(b.disk.reconcile()).isOne();

        a.disk.write(old);
        a.disk.write();
        pool.pass(1100);
        assertThat(a.disk.reconcile()).isZero();
        assertThat(a.disk.outcomes).containsExactly(Outcome.OK, Outcome.PATH_CHANGED, Outcome.PATH_CHANGED);
        b.disk.endWrite();
        pool.pass(10_000);
        assertThat(b.shown()).as("late writes do not bring it back").isEqualTo(PathState.OPTIMIZED);
        assertThat(pool.blocked).isEmpty();
    }

    @Test
    void aFrozenOwnerIsBlocklistedBeforeAnotherWritesAndDropsWhatItHeld() {
        a.node.running = false;
        pool.pass(2500);
        assertThat(b.share.ownership.isOurs()).isFalse();
        pool.pass(1500);
        assertThat(b.share.ownership.isOurs()).isTrue();
        assertThat(pool.blocked).containsExactly(a.node.client);

        a.disk.write();
        a.disk.read();
        assertThat(a.disk.outcomes).isEmpty();
        a.node.running = true;
        pool.pass(10);
        assertThat(a.disk.reconcile()).isZero();
        assertThat(a.disk.outcomes).containsExactly(Outcome.ELSEWHERE, Outcome.ELSEWHERE);
        assertThat(a.shown()).isEqualTo(PathState.INACCESSIBLE);
    }

    @Test
    void anOwnerWhoseIoIsStuckIsFencedOnceItHoldsUpAnother() {
        a.disk.write();
        pool.pass(60_000);
        assertThat(pool.blocked).isEmpty();
        b.disk.write();
        pool.pass(15_000);
        assertThat(pool.blocked).containsExactly(a.node.client);
        assertThat(b.shown()).isEqualTo(PathState.OPTIMIZED);
    }

    @Test
    void stuckIoDoesNotHoldUpAReservationForEver() {
        a.disk.write();
        CompletableFuture<Reservations.Result> reserved = b.reserve("other");
        pool.pass(25_000);
        assertThat(pool.blocked).containsExactly(a.node.client);
        assertThat(reserved.resultNow().verdict()).isEqualTo(Transition.Verdict.DONE);
    }

    @Test
    void aTermWaitsForTheMonitorsAndForASecondAfterAFreezeButBeatsDoNot() {
        b.node.running = false;
        a.node.gateway.close(a.share);
        pool.pass(5000);
        b.node.running = true;
        pool.pass(900);
        assertThat(b.share.ownership.isOurs()).isFalse();
        pool.pass(500);
        assertThat(b.share.ownership.isOurs()).isTrue();

        pool.monitors = new CompletableFuture<>();
        ImageOwnership second = b.node.gateway.open("second", true);
        pool.pass(10_000);
        assertThat(List.of(second.ownership.isOurs(), b.node.gateway.lease.isValid()))
                .containsExactly(false, true);
        pool.monitors.complete(null);
        pool.pass(300);
        assertThat(second.ownership.isOurs()).isTrue();
    }

    @Test
    void oneThatCannotBlocklistTakesNothingOver() {
        b.node.mayBlocklist = false;
        a.node.running = false;
        pool.pass(100_000);
        assertThat(b.share.ownership.isOurs()).isFalse();
    }

    @Test
    void whileCephIsAwayIoWaitsAndNobodyIsFencedWhenItReturns() {
        pool.nowNs += TimeUnit.SECONDS.toNanos(5);
        a.disk.write();
        a.disk.write().cancel();
        assertThat(a.disk.reconcile()).isZero();
        a.node.running = false;
        pool.pass(1000);
        a.node.running = true;
        pool.pass(10);
        assertThat(a.disk.reconcile()).isOne();
        assertThat(a.disk.outcomes).containsExactly(Outcome.CANCELLED);
        assertThat(pool.blocked).isEmpty();
    }

    @Test
    void afterLongWithoutCephHostsAreSentAwayOnlyIfThereIsAnotherGateway() {
        pool.nowNs += TimeUnit.SECONDS.toNanos(11);
        assertThat(a.shown()).isEqualTo(PathState.INACCESSIBLE);
        b.node.gateway.leave();
        b.node.running = false;
        pool.pass(300);
        pool.nowNs += TimeUnit.HOURS.toNanos(1);
        a.disk.read();
        assertThat(a.shown()).isEqualTo(PathState.OPTIMIZED);
        assertThat(a.disk.outcomes).isEmpty();
        CompletableFuture<Void> drained = a.disk.volume.drain();
        a.disk.reconcile();
        assertThat(drained).isDone();
        assertThat(a.disk.outcomes).containsExactly(Outcome.GONE);
    }

    @Test
    void oneThatStopsHandsOverAtOnceAndGetsItsSeatBack() {
        pool.pass(1000);
        a.node.gateway.close(a.share);
        a.node.gateway.leave();
        a.node.running = false;
        pool.pass(300);
        assertThat(b.shown()).isEqualTo(PathState.OPTIMIZED);
        assertThat(new Server("c").node.gateway.lease.gatewayId()).isEqualTo(3);
        assertThat(new Server("a").node.gateway.lease.gatewayId()).isOne();
        assertThat(pool.blocked).isEmpty();
    }

    @Test
    void aRestartFencesWhatCrashedButACopyOfTheStateFolderIsRefused() {
        Server copy = new Server("a");
        pool.pass(10_000);
        assertThat(copy.node.gateway.lease.loss()).contains("copy of this one's state folder");
        assertThat(pool.blocked).isEmpty();

        b.node.running = false;
        Server restarted = new Server("b");
        assertThat(restarted.share.ready).isNotDone();
        pool.pass(4000);
        assertThat(restarted.share.ready).isCompleted();
        assertThat(pool.blocked).containsExactly(b.node.client);
    }

    @Test
    void aNinthGatewayIsRefused() {
        List<Server> more =
                IntStream.range(0, 7).mapToObj(i -> new Server("more" + i)).toList();
        pool.pass(10_000);
        assertThat(more.get(5).node.gateway.lease.gatewayId()).isEqualTo(8);
        assertThat(more.get(6).node.gateway.lease.loss()).contains("can have no more");
    }

    @Test
    void aReservationIsAnsweredOnlyWhenEarlierWritesOnOtherGatewaysHaveEnded() {
        a.disk.write();
        CompletableFuture<Reservations.Result> reserved = b.reserve("other");
        pool.pass(5000);
        assertThat(reserved).isNotDone();
        a.disk.endWrite();
        pool.pass(100);
        assertThat(reserved.resultNow().verdict()).isEqualTo(Transition.Verdict.DONE);

        a.disk.read();
        b.disk.write();
        pool.pass(5000);
        assertThat(List.of(a.disk.outcomes.getLast(), b.disk.outcomes.getLast()))
                .containsOnly(Outcome.CONFLICT);
        assertThat(a.shown()).as("a fenced host moves nothing").isEqualTo(PathState.OPTIMIZED);
    }

    @Test
    void ofTwoHostsThatReserveAtOnceOneWins() {
        List<CompletableFuture<Reservations.Result>> both = List.of(a.reserve("x"), b.reserve("y"));
        pool.beforeWrite = () -> {
            pool.beforeWrite = () -> {};
            pool.pass(10);
        };
        pool.pass(1000);
        assertThat(both.stream().map(each -> each.resultNow().verdict()))
                .containsExactly(Transition.Verdict.CONFLICT, Transition.Verdict.DONE);
    }

    @Test
    void aReserveEndsWithItsGateway() {
        CompletableFuture<?> _ = a.share.reservations.change("x", Transition::reserveAll);
        pool.pass(1000);
        assertThat(b.share.reservations.current().shutsOut("y")).isTrue();
        a.node.running = false;
        pool.pass(5000);
        assertThat(b.share.reservations.current().shutsOut("y")).isFalse();
    }

    /** Its text is docs/state.md's. */
    @Test
    void theFirstFormatIsReadAndDamageIsNamed() {
        String body = """
                blockwire-state 1 reservations.image
                reservation generation=4 type=write-exclusive holder=nvme:x persistent=true version=9 sole= client=
                registrant host=nvme:x key=7
                notice host=nvme:y kind=registration-preempted
                """;
        CRC32C crc = new CRC32C();
        crc.update(body.getBytes(StandardCharsets.US_ASCII));
        List<Map<String, Transition.Notice>> heard = new ArrayList<>();
        a.share.reservations.onRemoteChange(heard::add);
        pool.values.putAll(
                Map.of("version", "9", "reservations.image", body + "crc32c %08x\n".formatted(crc.getValue())));
        pool.pass(1000);
        assertThat(a.share.reservations.current())
                .isEqualTo(
                        new ReservationState(4, Map.of("nvme:x", 7L), ReservationType.WRITE_EXCLUSIVE, "nvme:x", true));
        assertThat(heard).containsExactly(Map.of("nvme:y", Transition.Notice.REGISTRATION_PREEMPTED));

        pool.values.putAll(Map.of("version", "10", "reservations.image", body + "crc32c 00000000\n"));
        pool.pass(1000);
        assertThat(a.node.gateway.lease.loss()).contains("reservations.image", "blockwire.gateways", "damaged");
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2, 3, 4, 5, 6, 7, 8})
    void throughFreezesAndCrashesOneWritesAndAnsweredReservationsBindEverywhere(int seed) {
        SplittableRandom random = new SplittableRandom(seed);
        List<Server> all = new ArrayList<>(List.of(a, b, new Server("c")));
        List<Server> live = new ArrayList<>(all);
        Set<String> registered = new HashSet<>();
        Runnable check = () -> {
            assertThat(all.stream().filter(each -> each.node.canWrite(each.share)))
                    .hasSizeLessThan(2);
            all.stream()
                    .filter(each -> each.share.ready.isDone() && each.share.reservations.isFresh())
                    .forEach(each -> assertThat(each.share
                                    .reservations
                                    .current()
                                    .keys()
                                    .keySet()
                                    .containsAll(registered))
                            .isTrue());
        };
        pool.beforeWrite = () -> {
            check.run();
            pool.pass(random.nextInt(100) == 0 ? random.nextInt(6000) : 0);
        };
        for (int round = 0; round < 100; round++) {
            int which = random.nextInt(3);
            Server server = live.get(which);
            String host = "host" + round;
            if (server.node.gateway.lease.isLost() || random.nextInt(12) == 0) {
                server.node.running = false;
                all.add(new Server("abc".substring(which, which + 1)));
                live.set(which, all.getLast());
            } else if (server.share.ready.isDone() && random.nextBoolean()) {
                server.disk.write(0);
            } else if (server.share.ready.isDone()) {
                CompletableFuture<?> _ = server.share
                        .reservations
                        .change(host, state -> state.register(1))
                        .thenAccept(result -> registered.addAll(
                                result.verdict() == Transition.Verdict.DONE ? Set.of(host) : Set.of()));
            }
            for (int i = random.nextInt(20); i > 0; i--) {
                pool.pass(100);
                all.forEach(each -> each.disk.reconcile());
                check.run();
            }
        }
        assertThat(registered).hasSizeGreaterThan(10);
        assertThat(pool.blocked).isNotEmpty();
    }
}
