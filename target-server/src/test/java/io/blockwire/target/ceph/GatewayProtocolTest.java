package io.blockwire.target.ceph;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.Closer;
import io.blockwire.target.config.PathState;
import io.blockwire.target.reservation.ReservationState;
import io.blockwire.target.reservation.ReservationTransition;
import io.blockwire.target.reservation.ReservationType;
import io.blockwire.target.reservation.Reservations;
import io.blockwire.target.volume.Outcome;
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

/** Tests the protocol between gateways on a {@link FakeCephPool}: joining, handovers, fencing and reservations. */
class GatewayProtocolTest {
    @AutoClose
    private final Closer resources = new Closer();

    private final FakeCephPool pool = new FakeCephPool();
    private final Server a = new Server("a");
    private final Server b = new Server("b");

    /** A gateway that serves the test's one image. */
    private final class Server {
        final FakeCephPool.Node node;
        final ImageOwnership image;
        final FakeSharedVolume disk;

        Server(String name) {
            node = pool.start(name);
            image = node.gateway.open("image", true);
            disk = resources.add(new FakeSharedVolume(image.writeOwnership, image.reservations));
            pool.advance(300);
        }

        PathState pathState() {
            disk.runUntilIdle();
            return disk.volume.pathState();
        }

        CompletableFuture<Reservations.Result> reserve(String host) {
            return image.reservations.change(host, state -> {
                state.register(1);
                return state.acquire(ReservationType.EXCLUSIVE_ACCESS);
            });
        }
    }

    @Test
    void theFirstGatewayToOpenAnImageIsPreferredAndBothCanRead() {
        assertThat(List.of(a.pathState(), b.pathState())).containsExactly(PathState.OPTIMIZED, PathState.NON_OPTIMIZED);
        assertThat(List.of(a.node.gateway.lease.gatewayId(), b.node.gateway.lease.gatewayId()))
                .containsExactly(1, 2);
        b.disk.read();
        pool.advance(60_000);
        assertThat(b.disk.outcomes).containsExactly(Outcome.OK);
        assertThat(a.pathState()).isEqualTo(PathState.OPTIMIZED);
        assertThat(pool.blocklisted).isEmpty();
    }

    @Test
    void aWriteOnTheOtherGatewayMovesTheImageOnceTheOwnersWritesHaveEndedAndMustThenBeSentAgain() {
        a.disk.write();
        b.disk.write();
        int oldEpoch = a.disk.volume.epoch();
        pool.advance(8000);
        assertThat(List.of(a.image.writeOwnership.isOwner(), b.image.writeOwnership.isOwner()))
                .containsOnly(false);

        a.disk.completeWrite();
        pool.advance(100);
        assertThat(b.disk.runUntilIdle()).isZero();
        assertThat(b.disk.outcomes).containsExactly(Outcome.PATH_CHANGED);
        b.disk.write();
        assertThat(b.disk.runUntilIdle()).isOne();

        a.disk.write(oldEpoch);
        a.disk.write();
        pool.advance(1100);
        assertThat(a.disk.runUntilIdle()).isZero();
        assertThat(a.disk.outcomes).containsExactly(Outcome.OK, Outcome.PATH_CHANGED, Outcome.PATH_CHANGED);
        b.disk.completeWrite();
        pool.advance(10_000);
        assertThat(b.pathState()).as("late writes do not move the image back").isEqualTo(PathState.OPTIMIZED);
        assertThat(pool.blocklisted).isEmpty();
    }

    @Test
    void aFrozenOwnerIsBlocklistedBeforeAnotherGatewayWritesAndFailsItsWaitingIo() {
        a.node.running = false;
        pool.advance(2500);
        assertThat(b.image.writeOwnership.isOwner()).isFalse();
        pool.advance(1500);
        assertThat(b.image.writeOwnership.isOwner()).isTrue();
        assertThat(pool.blocklisted).containsExactly(a.node.client);

        a.disk.write();
        a.disk.read();
        assertThat(a.disk.outcomes).isEmpty();
        a.node.running = true;
        pool.advance(10);
        assertThat(a.disk.runUntilIdle()).isZero();
        assertThat(a.disk.outcomes).containsExactly(Outcome.INACCESSIBLE, Outcome.INACCESSIBLE);
        assertThat(a.pathState()).isEqualTo(PathState.INACCESSIBLE);
    }

    @Test
    void anOwnerWhoseIoIsStuckIsFencedOnceItBlocksAHandover() {
        a.disk.write();
        pool.advance(60_000);
        assertThat(pool.blocklisted).isEmpty();
        b.disk.write();
        pool.advance(15_000);
        assertThat(pool.blocklisted).containsExactly(a.node.client);
        assertThat(b.pathState()).isEqualTo(PathState.OPTIMIZED);
    }

    @Test
    void stuckIoDoesNotHoldUpAReservationForEver() {
        a.disk.write();
        CompletableFuture<Reservations.Result> reserved = b.reserve("other");
        pool.advance(25_000);
        assertThat(pool.blocklisted).containsExactly(a.node.client);
        assertThat(reserved.resultNow().status()).isEqualTo(ReservationTransition.Status.SUCCESS);
    }

    @Test
    void anEpochWaitsForTheOsdMapAndForASecondAfterAFreezeButHeartbeatsDoNot() {
        b.node.running = false;
        a.node.gateway.close(a.image);
        pool.advance(5000);
        b.node.running = true;
        pool.advance(900);
        assertThat(b.image.writeOwnership.isOwner()).isFalse();
        pool.advance(500);
        assertThat(b.image.writeOwnership.isOwner()).isTrue();

        pool.osdMapFetch = new CompletableFuture<>();
        ImageOwnership second = b.node.gateway.open("second", true);
        pool.advance(10_000);
        assertThat(List.of(second.writeOwnership.isOwner(), b.node.gateway.lease.isValid()))
                .containsExactly(false, true);
        pool.osdMapFetch.complete(null);
        pool.advance(300);
        assertThat(second.writeOwnership.isOwner()).isTrue();
    }

    @Test
    void aGatewayThatCannotBlocklistTakesNoImageOver() {
        b.node.mayBlocklist = false;
        a.node.running = false;
        pool.advance(100_000);
        assertThat(b.image.writeOwnership.isOwner()).isFalse();
    }

    @Test
    void duringACephOutageIoWaitsAndNoGatewayIsFencedAfterwards() {
        pool.nowNs += TimeUnit.SECONDS.toNanos(5);
        a.disk.write();
        a.disk.write().cancel();
        assertThat(a.disk.runUntilIdle()).isZero();
        a.node.running = false;
        pool.advance(1000);
        a.node.running = true;
        pool.advance(10);
        assertThat(a.disk.runUntilIdle()).isOne();
        assertThat(a.disk.outcomes).containsExactly(Outcome.CANCELLED);
        assertThat(pool.blocklisted).isEmpty();
    }

    @Test
    void aLongCephOutageMakesThePathInaccessibleOnlyIfThereIsAnotherGateway() {
        pool.nowNs += TimeUnit.SECONDS.toNanos(11);
        assertThat(a.pathState()).isEqualTo(PathState.INACCESSIBLE);
        b.node.gateway.leave();
        b.node.running = false;
        pool.advance(300);
        pool.nowNs += TimeUnit.HOURS.toNanos(1);
        a.disk.read();
        assertThat(a.pathState()).isEqualTo(PathState.OPTIMIZED);
        assertThat(a.disk.outcomes).isEmpty();
        CompletableFuture<Void> drained = a.disk.volume.drain();
        a.disk.runUntilIdle();
        assertThat(drained).isDone();
        assertThat(a.disk.outcomes).containsExactly(Outcome.REMOVED);
    }

    @Test
    void aGatewayThatStopsHandsOverAtOnceAndGetsItsIdBackWhenItRejoins() {
        pool.advance(1000);
        a.node.gateway.close(a.image);
        a.node.gateway.leave();
        a.node.running = false;
        pool.advance(300);
        assertThat(b.pathState()).isEqualTo(PathState.OPTIMIZED);
        assertThat(new Server("c").node.gateway.lease.gatewayId()).isEqualTo(3);
        assertThat(new Server("a").node.gateway.lease.gatewayId()).isOne();
        assertThat(pool.blocklisted).isEmpty();
    }

    @Test
    void aRestartedGatewayFencesItsCrashedRunButACopyOfTheStateFolderIsRefused() {
        Server copy = new Server("a");
        pool.advance(10_000);
        assertThat(copy.node.gateway.lease.lossCause()).contains("copy of this gateway's state folder");
        assertThat(pool.blocklisted).isEmpty();

        b.node.running = false;
        Server restarted = new Server("b");
        assertThat(restarted.image.ready).isNotDone();
        pool.advance(4000);
        assertThat(restarted.image.ready).isCompleted();
        assertThat(pool.blocklisted).containsExactly(b.node.client);
    }

    @Test
    void aNinthGatewayIsRefused() {
        List<Server> more =
                IntStream.range(0, 7).mapToObj(i -> new Server("more" + i)).toList();
        pool.advance(10_000);
        assertThat(more.get(5).node.gateway.lease.gatewayId()).isEqualTo(8);
        assertThat(more.get(6).node.gateway.lease.lossCause()).contains("can have no more");
    }

    @Test
    void aReservationIsAnsweredOnlyWhenEarlierWritesOnOtherGatewaysHaveEnded() {
        a.disk.write();
        CompletableFuture<Reservations.Result> reserved = b.reserve("other");
        pool.advance(5000);
        assertThat(reserved).isNotDone();
        a.disk.completeWrite();
        pool.advance(100);
        assertThat(reserved.resultNow().status()).isEqualTo(ReservationTransition.Status.SUCCESS);

        a.disk.read();
        b.disk.write();
        pool.advance(5000);
        assertThat(List.of(a.disk.outcomes.getLast(), b.disk.outcomes.getLast()))
                .containsOnly(Outcome.CONFLICT);
        assertThat(a.pathState())
                .as("a write that a reservation forbids causes no handover")
                .isEqualTo(PathState.OPTIMIZED);
    }

    @Test
    void ofTwoHostsThatReserveAtOnceOneWins() {
        List<CompletableFuture<Reservations.Result>> both = List.of(a.reserve("x"), b.reserve("y"));
        pool.beforeWrite = () -> {
            pool.beforeWrite = () -> {};
            pool.advance(10);
        };
        pool.advance(1000);
        assertThat(both.stream().map(each -> each.resultNow().status()))
                .containsExactly(ReservationTransition.Status.CONFLICT, ReservationTransition.Status.SUCCESS);
    }

    @Test
    void aLegacyReserveEndsWhenItsGatewayIsFenced() {
        CompletableFuture<?> _ = a.image.reservations.change("x", ReservationTransition::legacyReserve);
        pool.advance(1000);
        assertThat(b.image.reservations.current().isLegacyReservedByAnother("y"))
                .isTrue();
        a.node.running = false;
        pool.advance(5000);
        assertThat(b.image.reservations.current().isLegacyReservedByAnother("y"))
                .isFalse();
    }

    /** The shared state in this test is written in the format that is described in docs/state.md. */
    @Test
    void formatVersion1IsReadAndADamagedKeyIsNamed() {
        String body = """
                blockwire-state 1 reservations.image
                reservation generation=4 type=write-exclusive holder=nvme:x persistent=true version=9 sole= client=
                registrant host=nvme:x key=7
                notice host=nvme:y kind=registration-preempted
                """;
        CRC32C crc = new CRC32C();
        crc.update(body.getBytes(StandardCharsets.US_ASCII));
        List<Map<String, ReservationTransition.Notice>> notices = new ArrayList<>();
        a.image.reservations.onRemoteChange(notices::add);
        pool.values.putAll(
                Map.of("version", "9", "reservations.image", body + "crc32c %08x\n".formatted(crc.getValue())));
        pool.advance(1000);
        assertThat(a.image.reservations.current())
                .isEqualTo(
                        new ReservationState(4, Map.of("nvme:x", 7L), ReservationType.WRITE_EXCLUSIVE, "nvme:x", true));
        assertThat(notices).containsExactly(Map.of("nvme:y", ReservationTransition.Notice.REGISTRATION_PREEMPTED));

        pool.values.putAll(Map.of("version", "10", "reservations.image", body + "crc32c 00000000\n"));
        pool.advance(1000);
        assertThat(a.node.gateway.lease.lossCause()).contains("reservations.image", "blockwire.gateways", "damaged");
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2, 3, 4, 5, 6, 7, 8})
    void despiteFreezesAndCrashesAtMostOneGatewayWritesAndAllEnforceAnsweredReservations(int seed) {
        SplittableRandom random = new SplittableRandom(seed);
        List<Server> all = new ArrayList<>(List.of(a, b, new Server("c")));
        List<Server> live = new ArrayList<>(all);
        Set<String> registered = new HashSet<>();
        Runnable check = () -> {
            assertThat(all.stream().filter(each -> each.node.canWrite(each.image)))
                    .hasSizeLessThan(2);
            all.stream()
                    .filter(each -> each.image.ready.isDone() && each.image.reservations.isFresh())
                    .forEach(each -> assertThat(each.image
                                    .reservations
                                    .current()
                                    .keys()
                                    .keySet()
                                    .containsAll(registered))
                            .isTrue());
        };
        pool.beforeWrite = () -> {
            check.run();
            pool.advance(random.nextInt(100) == 0 ? random.nextInt(6000) : 0);
        };
        for (int round = 0; round < 100; round++) {
            int which = random.nextInt(3);
            Server server = live.get(which);
            String host = "host" + round;
            if (server.node.gateway.lease.isLost() || random.nextInt(12) == 0) {
                server.node.running = false;
                all.add(new Server("abc".substring(which, which + 1)));
                live.set(which, all.getLast());
            } else if (server.image.ready.isDone() && random.nextBoolean()) {
                server.disk.write(0);
            } else if (server.image.ready.isDone()) {
                CompletableFuture<?> _ = server.image
                        .reservations
                        .change(host, state -> state.register(1))
                        .thenAccept(result -> registered.addAll(
                                result.status() == ReservationTransition.Status.SUCCESS ? Set.of(host) : Set.of()));
            }
            for (int i = random.nextInt(20); i > 0; i--) {
                pool.advance(100);
                all.forEach(each -> each.disk.runUntilIdle());
                check.run();
            }
        }
        assertThat(registered).hasSizeGreaterThan(10);
        assertThat(pool.blocklisted).isNotEmpty();
    }
}
