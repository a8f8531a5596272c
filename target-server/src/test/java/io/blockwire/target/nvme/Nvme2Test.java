package io.blockwire.target.nvme;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.testing.RawPdus;
import io.blockwire.target.config.Export;
import io.blockwire.target.testing.Capsule;
import io.blockwire.target.testing.RawRdmaQueue;
import io.blockwire.target.testing.StallingExecutor;
import io.blockwire.target.testing.TargetTestBase;
import io.blockwire.target.testing.TestSettings;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests the Identify structures, log pages and behaviour that come with NVMe 2.1. */
class Nvme2Test extends TargetTestBase {
    private static final int INVALID_FIELD = 0x002;

    private RawRdmaQueue admin;

    @BeforeEach
    void serve() {
        admin = fixture.serve("ram:1G").admin();
    }

    private ByteBuffer identify(int cns, int nsid) {
        return admin.reading(Capsule.of(0x06, nsid, cns), 4096);
    }

    private static int statusOf(RawRdmaQueue queue, Capsule command) {
        return queue.run(queue.withKeyedSgl(command, 0, 4096)).status();
    }

    @Test
    void theControllerAnnouncesItsVersionLimitsAndCommandSet() {
        ByteBuffer controller = identify(0x01, 0);
        ByteBuffer nvm = identify(0x06, 0);

        assertThat(List.of(controller.getInt(80), controller.getInt(96), (int) controller.get(261)))
                .as("VER, CTRATT and LPA")
                .containsExactly(0x2_0100, 0x41, 0x27);
        assertThat(HexFormat.of().formatHex(nvm.array(), 0, 24))
                .isEqualTo("000d00ff" + "00001000" + "0000100000000000" + "0000" + "0100" + "00010100");
        assertThat(identify(0xFFFF_001C, 0).getLong(0))
                .as("the NVM command set alone")
                .isOne();
        assertThat(statusOf(admin, Capsule.of(0x06, 0, 0x06, 2 << 24)))
                .as("the zoned command set")
                .isEqualTo(INVALID_FIELD);
    }

    @Test
    void theNewNamespaceStructuresAgreeWithTheOld() {
        ByteBuffer namespace = identify(0x00, 1);
        ByteBuffer independent = identify(0x08, 1);

        assertThat(List.of(independent.get(1), independent.get(2), independent.get(4), independent.get(14)))
                .as("NMIC, RESCAP, ANAGRPID and NSTAT")
                .containsExactly(namespace.get(30), namespace.get(31), namespace.get(92), (byte) 1);
        assertThat(identify(0x08, 2).array()).as("an inactive namespace").containsOnly(0);
        assertThat(identify(0x05, 1).array()).containsOnly(0);
        assertThat(identify(0x07, 0)).isEqualTo(identify(0x02, 0));
        assertThat(statusOf(admin, Capsule.of(0x06, 0, 0x08))).isEqualTo(0x00B);
    }

    @ParameterizedTest
    @ValueSource(strings = {Export.DEFAULT_NQN, Capsule.DISCOVERY})
    void theSupportLogsListExactlyWhatWorks(String subsystem) {
        RawRdmaQueue queue = RawRdmaQueue.controller(fixture.target, subsystem, 0);
        ByteBuffer pages = queue.reading(Capsule.log(0x00, 1024), 1024);
        ByteBuffer features = queue.reading(Capsule.log(0x12, 1024), 1024);
        ByteBuffer commands = queue.reading(Capsule.log(0x05, 4096), 4096);

        for (int id = 0; id < 256; id++) {
            assertThat(statusOf(queue, Capsule.log(id, 4096)) == 0)
                    .as("log page %x", id)
                    .isEqualTo(pages.getInt(4 * id) == 1);
            Capsule get = Capsule.of(0x0A, 1, id, id == 0x81 ? 1 : 0);
            assertThat(queue.run(id == 0x81 ? queue.withKeyedSgl(get, 0, 16) : get)
                                    .status()
                            == 0)
                    .as("feature %x", id)
                    .isEqualTo(features.getInt(4 * id) != 0);
            if (id != 0x0C && id != 0x7F) { // an event request would wait, and Fabrics commands are not listed
                assertThat(queue.run(queue.withKeyedSgl(Capsule.of(id, 0), 0, 0))
                                        .status()
                                != 0x001)
                        .as("opcode %x", id)
                        .isEqualTo(commands.getInt(4 * id) != 0);
            }
        }
    }

    @Test
    void anIndexOffsetAndAnotherCommandSetAreRefused() {
        assertThat(statusOf(admin, Capsule.log(0x02, 4096).u8(58, 0x80))).isEqualTo(INVALID_FIELD);
        assertThat(statusOf(admin, Capsule.log(0x00, 4096).u8(59, 2))).isEqualTo(INVALID_FIELD);
        assertOk(admin.run(Capsule.of(0x09, 0, 0x19, 0)));
        assertStatus(admin.run(Capsule.of(0x09, 0, 0x19, 1)), 0x12B, true);
    }

    @Test
    void theZonedCommandSetHasNoIoCommands() {
        ByteBuffer commands = admin.reading(Capsule.log(0x05, 4096).u8(59, 2), 4096);
        assertThat(commands.getInt(4 * 0x06) & 1).as("Identify").isOne();
        assertThat(Arrays.copyOfRange(commands.array(), 1024, 2048)).containsOnly(0);
    }

    @Test
    void errorRecoveryIsKeptForEachNamespace() {
        RawRdmaQueue two = fixture.serve("ram:1M", "ram:1M").admin();
        assertOk(two.run(Capsule.of(0x09, -1, 0x05, 7)));
        assertOk(two.run(Capsule.of(0x09, 2, 0x05, 9)));

        assertThat(Stream.of(1, 2)
                        .map(nsid -> two.run(Capsule.of(0x0A, nsid, 0x05)).result()))
                .containsExactly(7L, 9L);
        assertStatus(two.run(Capsule.of(0x09, 1, 0x05, 1 << 16)), INVALID_FIELD, true);
    }

    @Test
    void aControllerCanBeEnabledWithAllSupportedCommandSets() {
        assertOk(admin.run(Capsule.setCc(0)));
        assertOk(admin.run(Capsule.setCc(RawRdmaQueue.ENABLE | 6 << 4)));

        assertThat(admin.run(Capsule.getProperty(0x1C)).result()).as("CSTS").isOne();
    }

    @Test
    void aDiscardAboveTheRecommendedLimitStillWorks() {
        RawRdmaQueue io = admin.ioQueue(1, 8);
        assertOk(io.writing(Capsule.write((1 << 21) - 1, 1), filled(512, 1)));

        assertOk(io.run(Capsule.discard(0, 1 << 21)));

        assertThat(io.reading(Capsule.read((1 << 21) - 1, 1), 512).array()).containsOnly(0);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void anyCommandKeepsAControllerAliveButEndsBeforeLinuxFailsOver(boolean onIoQueue) {
        RawRdmaQueue timed = RawRdmaQueue.controller(fixture.target, Export.DEFAULT_NQN, 1000);
        RawRdmaQueue io = timed.ioQueue(1, 8);
        for (int i = 0; i < 5; i++) {
            fixture.target.advance(Duration.ofMillis(1100));
            assertOk(onIoQueue ? io.run(Capsule.flush()) : timed.run(Capsule.of(0x0A, 0, 0x07)));
        }

        fixture.target.advance(Duration.ofMillis(1240));

        timed.awaitDisconnect();
        assertThat(fixture.trace).anyMatch(event -> event.text().contains("no keep-alive for 1000 ms"));
    }

    @Test
    void abortEndsAReservationCommandThatWaitsForTheConductor() {
        StallingExecutor saves = new StallingExecutor();
        fixture.withEnvironment(environment -> TestSettings.withThreads(environment, _ -> saves));
        RawRdmaQueue controller = fixture.serve("a.img,size=1M").admin();
        RawRdmaQueue io = controller.ioQueue(1, 8);
        saves.stallWhen(() -> true);
        // The first registration persists, and so stays with the conductor until it is saved.
        io.send(register(3 << 30, 0, 7).cid(1), register(2, 7, 8).cid(2));
        fixture.target.settle();

        assertThat(controller.run(Capsule.of(0x08, 0, 2 << 16 | 1)).result())
                .as("not aborted")
                .isZero();

        assertThat(io.next())
                .extracting(Capsule.Response::cid, Capsule.Response::status)
                .containsExactly(2, 0x007);
        assertThat(saves.resume()).isTrue();
        assertOk(io.next());
        assertOk(io.run(register(1, 7, 0))); // the key is still 7
    }

    private static Capsule register(int cdw10, long key, long newKey) {
        return Capsule.of(0x0D, 1, cdw10)
                .withInCapsuleData(
                        RawPdus.fields(16).putLong(key).putLong(newKey).array());
    }
}
