package io.blockwire.target.nvme;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.soft.DeviceProfile;
import io.blockwire.fabric.testing.RdmaProviderFixture;
import io.blockwire.target.config.Export;
import io.blockwire.target.testing.Capsule;
import io.blockwire.target.testing.RawRdmaQueue;
import io.blockwire.target.testing.SteppedTarget;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Tests a controller's life cycle: Connect, properties, reset, shutdown, keep-alive and disconnection. */
class ControllerTest {
    private static final String NQN = Export.DEFAULT_NQN;

    @AutoClose
    private final SteppedTarget target = new SteppedTarget(
            RdmaProviderFixture.soft(DeviceProfile.SOFT_ROCE),
            config -> config.withExports(List.of(new Export(
                    NQN,
                    List.copyOf(config.service().exports().getFirst().volumes().values()),
                    Set.of(Capsule.HOST, "nqn.2026-12.io.blockwire:other"),
                    false))));

    private static long csts(RawRdmaQueue admin) {
        return admin.run(Capsule.getProperty(0x1C)).result();
    }

    private static void expect(RawRdmaQueue queue, Capsule connect, byte[] data, int status, long result) {
        assertThat(queue.writing(connect, data))
                .extracting(Capsule.Response::status, Capsule.Response::result)
                .containsExactly(status, result);
    }

    @Test
    void anInvalidAdminConnectNamesItsParameterAndCanBeRetried() {
        RawRdmaQueue queue = RawRdmaQueue.accepted(target, 0, 32);
        byte[] good = Capsule.connectData(0xFFFF, NQN, Capsule.HOST);
        assertThat(queue.run(Capsule.getProperty(0)).status())
                .as("before Connect")
                .isEqualTo(0x00C);
        expect(queue, Capsule.connect(0, 31, 0).u8(40, 1), good, 0x180, 0);
        expect(queue, Capsule.connect(0, 31, 0), Arrays.copyOf(good, 1000), 0x00F, 0);
        expect(queue, Capsule.connect(1, 31, 0), good, 0x182, 42);
        expect(queue, Capsule.connect(0, 0, 0), good, 0x182, 44);
        expect(queue, Capsule.connect(0, 32, 0), good, 0x182, 44);
        expect(queue, Capsule.connect(0, 31, 0), Capsule.connectData(1, NQN, Capsule.HOST), 0x182, 0x1_0010);
        expect(
                queue,
                Capsule.connect(0, 31, 0),
                Capsule.connectData(0xFFFF, "x".repeat(256), Capsule.HOST),
                0x182,
                0x1_0100);
        expect(queue, Capsule.connect(0, 31, 0), Capsule.connectData(0xFFFF, NQN, "nqn.a\033[2J"), 0x182, 0x1_0200);
        expect(
                queue,
                Capsule.connect(0, 31, 0),
                Capsule.connectData(0xFFFF, NQN, "nqn.2026-12.io.blockwire:unlisted"),
                0x184,
                0);
        expect(queue, Capsule.connect(0, 31, 0), Capsule.connectData(0xFFFF, NQN, ""), 0x184, 0);
        expect(queue, Capsule.connect(0, 31, 0), good, 0, 1);
        expect(queue, Capsule.connect(0, 31, 0), good, 0x00C, 0);
    }

    @Test
    void anIoQueueJoinsOnlyItsOwnHostsEnabledController() {
        RawRdmaQueue admin = RawRdmaQueue.controller(target);
        RawRdmaQueue queue = RawRdmaQueue.accepted(target, 1, 16);
        Capsule connect = Capsule.connect(1, 15, 0);
        byte[] good = Capsule.connectData(admin.cntlid, NQN, Capsule.HOST);
        byte[] otherId = good.clone();
        otherId[3] = 1;
        expect(queue, connect, Capsule.connectData(99, NQN, Capsule.HOST), 0x182, 0x1_0010);
        expect(
                queue,
                connect,
                Capsule.connectData(admin.cntlid, NQN, "nqn.2026-12.io.blockwire:other"),
                0x182,
                0x1_0200);
        expect(queue, connect, otherId, 0x182, 0x1_0000);
        assertThat(List.of(otherId, Capsule.connectData(99, NQN, Capsule.HOST)))
                .as("with DNR, Linux would drop the path permanently, though its controller may have just ended")
                .noneMatch(data -> queue.writing(connect, data).dnr());
        expect(queue, Capsule.connect(1, 16, 0), good, 0x182, 44);
        admin.run(Capsule.setCc(0));
        expect(queue, connect, good, 0x00C, 0);
        admin.run(Capsule.setCc(RawRdmaQueue.ENABLE));
        expect(queue, connect, good, 0, admin.cntlid);
        expect(RawRdmaQueue.accepted(target, 1, 16), connect, good, 0x00C, 0);
    }

    @Test
    void theQueueHeadWrapsUnlessFlowControlIsOff() {
        RawRdmaQueue admin = RawRdmaQueue.controller(target);
        RawRdmaQueue io = admin.ioQueue(1, 4);
        assertThat(Stream.generate(() -> io.run(Capsule.of(0x00, 1)).sqhd()).limit(5))
                .containsExactly(2, 3, 0, 1, 2);
        RawRdmaQueue withoutFlowControl = RawRdmaQueue.accepted(target, 2, 4);
        byte[] data = Capsule.connectData(admin.cntlid, NQN, Capsule.HOST);
        assertThat(withoutFlowControl
                        .writing(Capsule.connect(2, 3, 0).u8(46, 4), data)
                        .sqhd())
                .isEqualTo(0xFFFF);
    }

    @Test
    void propertiesHaveTheirSizesAndOnlyCcIsWritable() {
        RawRdmaQueue admin = RawRdmaQueue.controller(target);
        assertThat(admin.run(Capsule.getProperty(0x00)).result()).as("CAP").isEqualTo(0x0800_0820_1E01_007FL);
        assertThat(admin.run(Capsule.getProperty(0x08)).result()).as("VS").isEqualTo(0x2_0100);
        assertThat(admin.run(Capsule.getProperty(0x68)).result()).as("CRTO").isEqualTo(30);
        assertThat(admin.run(Capsule.getProperty(0x14)).result()).as("CC").isEqualTo(RawRdmaQueue.ENABLE);
        assertThat(admin.run(Capsule.getProperty(0x00).u8(40, 0)).status()).isEqualTo(0x002);
        assertThat(admin.run(Capsule.getProperty(0x20)).status()).isEqualTo(0x002);
        assertThat(admin.run(Capsule.of(0x7F, 0, 0, 0x1C, 1)).status()).isEqualTo(0x002);
        assertThat(admin.run(Capsule.of(0x7F, 0x08)).status()).isEqualTo(0x001);
    }

    @Test
    void anUnsupportedCcValueIsFatalUntilAReset() {
        RawRdmaQueue admin = RawRdmaQueue.controller(target);
        admin.run(Capsule.setCc(0));
        admin.run(Capsule.setCc(RawRdmaQueue.ENABLE | 1 << 7));
        assertThat(csts(admin)).isEqualTo(0b10);
        admin.run(Capsule.setCc(0));
        admin.run(Capsule.setCc(RawRdmaQueue.ENABLE));
        assertThat(csts(admin)).isEqualTo(0b01);
    }

    @Test
    void aResetEndsIoQueuesAndDropsEventRequestsWithoutCompletions() {
        RawRdmaQueue admin = RawRdmaQueue.controller(target);
        RawRdmaQueue io = admin.ioQueue(1, 16);
        for (int round = 0; round < 20; round++) { // in total, more requests than the queue has entries
            admin.send(Capsule.of(0x0C, 0), Capsule.of(0x0C, 0), Capsule.of(0x0C, 0), Capsule.of(0x0C, 0));
            assertThat(admin.run(Capsule.of(0x0C, 0).cid(5)))
                    .extracting(Capsule.Response::cid, Capsule.Response::status)
                    .containsExactly(5, 0x105);
            admin.run(Capsule.setCc(0));
            target.awaitConnections(1);
            assertThat(csts(admin)).isZero();
            assertThat(admin.run(Capsule.of(0x18, 0)).status())
                    .as("while disabled")
                    .isEqualTo(0x00C);
            admin.run(Capsule.setCc(RawRdmaQueue.ENABLE));
        }
        assertThat(io.peer.wasClosed()).isTrue();
        assertThat(admin.responses).isEmpty();
        assertThat(admin.ioQueue(1, 16).run(Capsule.of(0x00, 1)).status()).isZero();
    }

    @Test
    void aShutdownIsCompleteOnlyWhenTheIoQueuesHaveDrained() {
        RawRdmaQueue admin = RawRdmaQueue.controller(target);
        RawRdmaQueue io = admin.ioQueue(1, 16);
        admin.send(Capsule.setCc(RawRdmaQueue.ENABLE | 1 << 14), Capsule.getProperty(0x1C));
        admin.next();
        assertThat(admin.next().result()).as("occurring").isEqualTo(0b0101);
        target.awaitConnections(1);
        assertThat(csts(admin)).as("complete").isEqualTo(0b1001);
        assertThat(io.peer.wasClosed()).isTrue();
    }

    @Test
    void aControllerEndsWhenItsKeepAlivesStop() {
        RawRdmaQueue admin = RawRdmaQueue.controller(target, NQN, 5000);
        RawRdmaQueue io = admin.ioQueue(1, 16);
        admin.send(Capsule.of(0x0C, 0));
        for (int i = 0; i < 5; i++) {
            target.advance(Duration.ofMillis(4900));
            assertThat(admin.run(Capsule.of(0x18, 0)).status()).isZero();
        }
        target.advance(Duration.ofMillis(5100));
        target.awaitConnections(0);
        assertThat(List.of(admin, io)).allMatch(queue -> queue.peer.wasClosed());
    }

    @Test
    void unconnectedQueuesAndDiscoveryControllersTimeOutButAControllerWithoutKatoDoesNot() {
        RawRdmaQueue unconnected = RawRdmaQueue.accepted(target, 0, 32);
        RawRdmaQueue discovery = RawRdmaQueue.controller(target, Capsule.DISCOVERY, 0);
        RawRdmaQueue withoutKato = RawRdmaQueue.controller(target, NQN, 0);
        target.advance(Duration.ofSeconds(9));
        assertThat(unconnected.peer.wasClosed()).isFalse();
        target.advance(Duration.ofSeconds(2));
        assertThat(List.of(unconnected, discovery, withoutKato))
                .map(queue -> queue.peer.wasClosed())
                .containsExactly(true, false, false);
        target.advance(Duration.ofMinutes(2));
        assertThat(List.of(discovery, withoutKato))
                .map(queue -> queue.peer.wasClosed())
                .containsExactly(true, false);
    }

    @Test
    void losingTheAdminQueueEndsTheIoQueuesButNotTheReverse() {
        RawRdmaQueue admin = RawRdmaQueue.controller(target);
        admin.ioQueue(1, 16).close();
        target.awaitConnections(1);
        RawRdmaQueue again = admin.ioQueue(1, 16);
        admin.close();
        target.awaitConnections(0);
        assertThat(again.peer.wasClosed()).isTrue();
    }
}
