package io.blockwire.target.transport.nvme;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.linux.SocketAddresses;
import io.blockwire.fabric.testing.RawPdus;
import io.blockwire.fabric.testing.RdmaProviderFixture;
import io.blockwire.target.config.Export;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.telemetry.CounterTableSnapshot;
import io.blockwire.target.testing.Capsule;
import io.blockwire.target.testing.RawRdmaQueue;
import io.blockwire.target.testing.RawTcpQueue;
import io.blockwire.target.testing.SteppedTarget;
import io.blockwire.target.testing.TargetFixture;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Tests what real NVMe/TCP hosts send that departs from the specification, and what their tools ask for. */
class HostCompatibilityTest {
    @AutoClose
    private final Closer resources = new Closer();

    private final SteppedTarget target = resources.add(SteppedTarget.onTcp("nvme+tcp://127.0.0.1:0"));
    private final RawTcpQueue admin = dial(RawPdus.PLAIN);
    private final int cntlid = admin.connect(Capsule.connect(0, 127, 0), 0xFFFF, Export.DEFAULT_NQN);

    HostCompatibilityTest() {
        admin.run(Capsule.setCc(RawRdmaQueue.ENABLE));
    }

    private RawTcpQueue dial(RawPdus pdus) {
        return resources
                .add(new RawTcpQueue(
                        target,
                        SocketAddresses.resolve(target.target.ports().getFirst().address()),
                        pdus))
                .initialise();
    }

    private RawTcpQueue ioQueue() {
        RawTcpQueue io = dial(RawPdus.PLAIN);
        io.connect(Capsule.connect(1, 31, 0), cntlid, Export.DEFAULT_NQN);
        return io;
    }

    private ByteBuffer identify(int nsid, int cns) {
        return ByteBuffer.wrap(admin.reading(Capsule.of(0x06, nsid, cns), 4096).data())
                .order(ByteOrder.LITTLE_ENDIAN);
    }

    private static byte[] keys(long first, long second) {
        return RawPdus.fields(16).putLong(first).putLong(second).array();
    }

    /** Returns an H2CData header whose PLEN covers only the header, and not the data. */
    private static byte[] dataHeader(int tag, int length) {
        return RawPdus.fields(24)
                .put(new byte[] {6, 4, 24, 24})
                .putInt(24)
                .putShort((short) 7)
                .putShort((short) tag)
                .putInt(0)
                .putInt(length)
                .array();
    }

    @Test
    void aReleaseAndAClearMayCarryTwoKeysAsLinuxSendsThem() {
        RawTcpQueue io = ioQueue();

        assertThat(Stream.of(
                        Capsule.of(0x0D, 1).withInCapsuleData(keys(0, 7)),
                        Capsule.of(0x11, 1, 0x100).withInCapsuleData(keys(7, 0)),
                        Capsule.of(0x15, 1, 0x100).withInCapsuleData(keys(7, 0)),
                        Capsule.of(0x15, 1, 1).withInCapsuleData(keys(7, 0)),
                        Capsule.of(0x11, 1, 0x100).withInCapsuleData(keys(7, 0)),
                        Capsule.of(0x15, 1, 1).withInCapsuleData(new byte[24])))
                .map(command -> io.run(command).status())
                .containsExactly(0, 0, 0, 0, 0x83, 0x0F);
    }

    @Test
    void identifyControllerNamesTheTargetInItsVendorSpecificBytes() {
        assertThat(new String(identify(0, 1).array(), 3072, 12, StandardCharsets.US_ASCII))
                .isEqualTo("io.blockwire");
    }

    @Test
    void h2cDataThatPlenLeavesOutIsReadByItsDatal() {
        RawTcpQueue io = ioQueue();
        byte[] data = RdmaProviderFixture.randomBytes(16384, 1);

        io.socket.write(dataHeader(io.solicit(data.length), data.length), data);

        assertThat(io.response().status()).isZero();
        assertThat(io.reading(Capsule.read(0, 32), data.length).data()).isEqualTo(data);
    }

    @ParameterizedTest
    @CsvSource({"16388,4,0", "-1,1,16", "0,1,16"})
    void aDatalThatPlenLeavesOutIsBoundedByTheR2t(int length, int error, int field) {
        RawTcpQueue io = ioQueue();

        io.socket.write(dataHeader(io.solicit(16384), length));

        io.expectTermination(error, field);
    }

    @Test
    void aCommandWithoutDataMayHaveABlankSglAndOneWithDataMayNot() {
        assertThat(admin.run(Capsule.of(0x09, 0, 0x07, 0).sgl(0, 0, 0)).status())
                .isZero();
        assertThat(admin.run(Capsule.of(0x0A, 0, 0x07).sgl(0, 0, 0)).status()).isZero();
        assertThat(admin.run(Capsule.of(0x06, 0, 1).sgl(0, 0, 0)).status()).isEqualTo(0x0F);
        assertThat(ioQueue().run(Capsule.read(0, 1).sgl(0, 0, 0)).status()).isEqualTo(0x0F);
    }

    @Test
    void anIoQueueMayLeaveItsHostIdZeroButNotItsHostNqnWrong() {
        for (String host : List.of(Capsule.HOST, TargetFixture.OTHER_HOST)) {
            byte[] data = Capsule.connectData(cntlid, Export.DEFAULT_NQN, host);
            Arrays.fill(data, 0, 16, (byte) 0);

            assertThat(dial(RawPdus.PLAIN)
                            .run(Capsule.connect(1, 31, 0).withInCapsuleData(data))
                            .status())
                    .isEqualTo(host.equals(Capsule.HOST) ? 0 : 0x182);
        }
    }

    @Test
    void aDeepAdminQueueHasAllOfItsCommandsAnswered() {
        admin.socket.write(IntStream.range(0, 127)
                .mapToObj(cid ->
                        admin.encode(Capsule.of(0x0A, 0, 0x07).sgl(0x5A, 0, 0).cid(cid)))
                .toArray(byte[][]::new));

        assertThat(Stream.generate(admin::response).limit(127))
                .allMatch(response -> response.status() == 0)
                .map(Capsule.Response::cid)
                .doesNotHaveDuplicates();
    }

    @Test
    void aBufferLargerThanItsLogPageGetsWhatWasAskedForAndZeroes() {
        byte[] page = admin.reading(Capsule.log(0x03, 4), 4096).data();

        assertThat(page[0]).as("the active firmware slot").isOne();
        assertThat(Arrays.copyOfRange(page, 4, 4096)).containsOnly(0);
        assertThat(admin.run(Capsule.log(0x03, 512).sgl(0x5A, 0, 256)).status()).isEqualTo(0x0F);
    }

    @Test
    void identifyControllerReportsTheCapabilitiesOfTcp() {
        ByteBuffer page = identify(0, 0x01);

        assertThat(page.get(1803)).as("MSDBD").isOne();
        assertThat(page.getInt(536) & 4).as("keyed SGLs").isZero();
        assertThat(page.get(343)).as("ANACAP, with the change state").isEqualTo((byte) 0x17);
    }

    @Test
    void theTemperatureIsNotAbsoluteZero() {
        assertThat(admin.reading(Capsule.log(0x02, 512), 512).data()).startsWith(0, 293 & 0xFF, 293 >> 8);
    }

    @Test
    void controllersAndAllocatedNamespacesCanBeListed() {
        int second = dial(RawPdus.PLAIN).connect(Capsule.connect(0, 31, 0), 0xFFFF, Export.DEFAULT_NQN);

        assertThat(identify(0, 0x13).getLong(0)).isEqualTo(2 | cntlid << 16 | (long) second << 32);
        assertThat(identify(1, second << 16 | 0x12).getLong(0)).isEqualTo(1 | second << 16);
        assertThat(identify(0, 0x10).getLong(0)).isEqualTo(1 | 2L << 32);
        assertThat(identify(1, 0x11)).isEqualTo(identify(1, 0x00));
    }

    @Test
    void onlyAPathThatItsHostDidNotShutDownCountsAsLost() {
        RawTcpQueue second = dial(RawPdus.PLAIN);
        second.connect(Capsule.connect(0, 31, 0), 0xFFFF, Export.DEFAULT_NQN);

        admin.run(Capsule.setCc(RawRdmaQueue.ENABLE | 1 << 14));
        admin.close();
        target.awaitConnections(1);
        assertThat(target.target.counters().rows(CounterSubject.LOST_PATH)).isEmpty();

        second.close();
        target.awaitConnections(0);
        assertThat(target.target.counters().rows(CounterSubject.LOST_PATH))
                .map(CounterTableSnapshot.Row::labels)
                .containsExactly(Map.of("host", Capsule.HOST, "export", "default"));
    }
}
