package io.blockwire.target.transport.nvme;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.blockwire.fabric.rdma.AccessFlags;
import io.blockwire.fabric.testing.RdmaPeer;
import io.blockwire.fabric.testing.RdmaProviderFixture;
import io.blockwire.target.config.Export;
import io.blockwire.target.config.TargetConfig;
import io.blockwire.target.config.VolumeSpec;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.telemetry.CounterTableSnapshot;
import io.blockwire.target.testing.Capsule;
import io.blockwire.target.testing.RawRdmaQueue;
import io.blockwire.target.testing.SteppedTarget;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests NVMe/RDMA on every RDMA provider: how data moves, and how the target answers malformed capsules. */
@ParameterizedClass(name = "{0}")
@MethodSource(RdmaProviderFixture.SOURCE)
class NvmeRdmaContractTest {
    private static final int MIB = 1 << 20;
    private static final int SEGMENT = 32 << 10;

    @AutoClose
    private SteppedTarget target;

    private final RdmaProviderFixture provider;
    private RawRdmaQueue admin;
    private RawRdmaQueue io;

    NvmeRdmaContractTest(RdmaProviderFixture provider) {
        this.provider = provider;
        start(config -> config);
    }

    private void start(UnaryOperator<TargetConfig> change) {
        target = new SteppedTarget(provider, config -> change.apply(config.withPool(96 << 20)));
        admin = RawRdmaQueue.controller(target);
        io = admin.ioQueue(1, 128);
    }

    @Test
    void everySizeReadsBackAsWritten() {
        for (int length : new int[] {512, 4096, 4608, SEGMENT, SEGMENT + 512, MIB - 512, MIB}) {
            byte[] data = RdmaProviderFixture.randomBytes(length, length);
            assertThat(io.writing(Capsule.write(7, length / 512), data).status())
                    .isZero();
            assertThat(io.reading(Capsule.read(7, length / 512), length).array())
                    .isEqualTo(data);
        }
        assertThat(io.run(Capsule.of(0x00, 1)).status()).as("Flush").isZero();
    }

    @Test
    void inCapsuleDataNeedsNoRdmaReadAndMayStartAtAnOffset() {
        byte[] data = RdmaProviderFixture.randomBytes(4096, 1);
        assertThat(io.run(Capsule.write(0, 8).withInCapsuleData(data)).status()).isZero();
        assertThat(io.run(Capsule.write(8, 1).sgl(0x01, 1024, 512).append(data)).status())
                .isZero();
        assertThat(target.connection(1).get(Counter.RDMA_READS)).isZero();
        assertThat(io.reading(Capsule.read(0, 8), 4096).array()).isEqualTo(data);
        assertThat(io.reading(Capsule.read(8, 1), 512).array()).isEqualTo(Arrays.copyOfRange(data, 1024, 1536));
    }

    @Test
    void thirtyTwoUnevenDescriptorsScatterAndGather() {
        int[] lengths = IntStream.range(0, 32)
                .map(i -> i == 5 ? 0 : i == 6 ? 2 * SEGMENT + 1001 : SEGMENT + (i % 2 == 0 ? 1001 : -1001))
                .toArray();
        lengths[5 + 2] -= IntStream.of(lengths).sum() - MIB;
        byte[] data = RdmaProviderFixture.randomBytes(MIB, 2);
        Capsule write = Capsule.write(0, MIB / 512).sgl(0x31, 0, 32 * 16);
        Capsule read = Capsule.read(0, MIB / 512).sgl(0x31, 16, 32 * 16).append(new byte[16]);
        for (int i = 0, done = 0; i < 32; done += lengths[i++]) {
            long offset = (31L - i) * 4 * SEGMENT;
            io.peer.put(offset, Arrays.copyOfRange(data, done, done + lengths[i]));
            write.append(Capsule.descriptor(0x40, io.peer.base + offset, lengths[i], io.peer.region.rkey()));
            read.append(Capsule.descriptor(0x40, io.peer.base + offset, lengths[i], io.peer.region.rkey()));
        }
        byte[] scattered = io.peer.get(0, 4 * MIB);
        assertThat(io.run(write).status()).isZero();
        io.peer.put(0, new byte[4 * MIB]);
        assertThat(io.run(read).status()).isZero();
        assertThat(Arrays.mismatch(io.peer.get(0, 4 * MIB), scattered)).isEqualTo(-1);
        assertThat(io.reading(Capsule.read(0, MIB / 512), MIB).array()).isEqualTo(data);
    }

    @Test
    void thirtyTwoScatteredSegmentsLeaveInOnePostOfAsFewWrsAsTheQpAllows(@TempDir Path folder) {
        // A read of a RAM volume would be sent from the volume's own memory, in one SGE.
        target.close();
        List<VolumeSpec> volumes =
                List.of(VolumeSpec.parse(folder.resolve("a.img") + ",size=1M"), VolumeSpec.parse("null:1M"));
        start(config -> config.withExports(List.of(new Export(Export.DEFAULT_NQN, volumes, Set.of(), true))));
        byte[] data = RdmaProviderFixture.randomBytes(MIB, 3);
        io.writing(Capsule.write(0, MIB / 512), data);
        assertThat(target.connection(1).get(Counter.MAX_SGES))
                .as("SGEs, with adjacent segments merged")
                .isOne();
        // Fragment the buffer pool. Buffers that were in use together are reused in reverse order, so no buffer of a
        // later transfer continues the previous buffer in memory.
        io.send(Stream.generate(
                        () -> io.withKeyedSgl(Capsule.read(0, SEGMENT / 512).nsid(2), 0, SEGMENT))
                .limit(32)
                .toArray(Capsule[]::new));
        RdmaProviderFixture.until(
                () -> io.peer.sends.inFlight() == 0,
                io.peer::poll); // so that the target receives all the commands in one iteration of its loop
        target.until(() -> io.responses.size() == 32 && target.total(CounterSubject.POLLER, Counter.BUFFER_BYTES) == 0);
        io.responses.clear();

        CounterTableSnapshot.Row before = target.connection(1);
        assertThat(io.reading(Capsule.read(0, MIB / 512), MIB).array()).isEqualTo(data);
        CounterTableSnapshot.Row after = target.connection(1);
        long sges = Math.min(32, after.get(Counter.GRANTED_SGES));
        assertThat(after.get(Counter.MAX_SGES)).isEqualTo(sges);
        assertThat(after.get(Counter.RDMA_WRITES) - before.get(Counter.RDMA_WRITES))
                .isEqualTo(Math.ceilDiv(32, sges));
        assertThat(after.get(Counter.DOORBELLS) - before.get(Counter.DOORBELLS))
                .as("doorbells, of up to 32 WRs each")
                .isEqualTo(Math.ceilDiv(Math.ceilDiv(32, sges) + 1, 32));
    }

    @Test
    void aResponseInvalidatesAKeyOnlyWhenAsked() {
        assumeTrue(io.peer.hasWindows, "this device has no windows");
        RdmaPeer host = io.peer;
        int key = host.sends.bind(
                host.closeWithPeer(host.pd.allocateWindow()), host.region, host.base, 512, AccessFlags.REMOTE_WRITE);
        assertThat(io.run(Capsule.read(0, 1).keyed(0x40, host.base, 512, key)).invalidatedKey())
                .isZero();
        assertThat(io.run(Capsule.read(0, 1).keyed(0x4F, host.base, 512, key)).invalidatedKey())
                .isEqualTo(key);
    }

    @Test
    void aMalformedCommandGetsItsStatusAndMovesNoData() {
        long last = SteppedTarget.VOLUME_BYTES / 512 - 1;
        byte[] block = RdmaProviderFixture.randomBytes(512, 4);
        byte[] keyed = Capsule.descriptor(0x40, io.peer.base, 16, io.peer.region.rkey());
        Capsule tooMany = Capsule.write(0, 1).sgl(0x31, 0, 33 * 16);
        IntStream.range(0, 33).forEach(_ -> tooMany.append(keyed));
        io.peer.put(0, block);

        expect(0x001, Capsule.of(0x80, 1));
        expect(0x001, Capsule.getProperty(0x1C));
        expect(0x00C, Capsule.connect(1, 127, 0).withInCapsuleData(new byte[1024]));
        expect(0x002, io.withKeyedSgl(Capsule.write(0, 1).u8(1, 0x41), 0, 512)); // fused
        expect(0x002, io.withKeyedSgl(Capsule.write(0, 1).u8(1, 0x00), 0, 512)); // PRPs
        expect(0x002, io.withKeyedSgl(Capsule.read(0, 2049), 0, MIB + 512));
        expect(0x002, io.withKeyedSgl(Capsule.of(0x02, 3), 0, 512)); // an inactive namespace
        expect(0x00B, io.withKeyedSgl(Capsule.of(0x02, 0), 0, 512));
        expect(0x00B, Capsule.of(0x00, -1));
        expect(0x020, io.withKeyedSgl(Capsule.of(0x01, 2), 0, 4096));
        for (long lba : new long[] {last, last + 1, Long.MAX_VALUE, Long.MIN_VALUE, -1, 1L << 55}) {
            expect(0x080, io.withKeyedSgl(Capsule.read(lba, 2), 0, 1024));
            expect(0x080, io.withKeyedSgl(Capsule.write(lba, 2), 0, 1024));
        }
        expect(0x00F, io.withKeyedSgl(Capsule.read(0, 1), 0, 511));
        expect(0x00F, io.withKeyedSgl(Capsule.write(0, 1), 0, 1024));
        expect(0x00F, Capsule.write(0, 2).sgl(0x01, 0, 1024).append(block)); // more than arrived
        expect(0x00F, Capsule.write(0, 1).sgl(0x01, 0, -1).append(block));
        expect(0x016, Capsule.write(0, 1).sgl(0x01, 513, 512).append(block));
        expect(0x016, Capsule.write(0, 1).sgl(0x01, -512, 512).append(block));
        expect(0x011, Capsule.read(0, 1).withInCapsuleData(block));
        expect(0x011, Capsule.read(0, 1).sgl(0x00, 0, 512));
        expect(0x011, Capsule.write(0, 1).sgl(0x31, 0, 16).append(Capsule.descriptor(0x31, 0, 16, 0)));
        expect(0x00D, Capsule.write(0, 1).sgl(0x31, 0, 15).append(keyed));
        expect(0x00D, Capsule.write(0, 1).sgl(0x31, 0, 32).append(keyed));
        expect(0x00E, tooMany);

        assertThat(io.peer.get(0, 512)).isEqualTo(block);
        assertThat(target.connection(1).get(Counter.RDMA_READS)
                        + target.connection(1).get(Counter.RDMA_WRITES))
                .isZero();
        assertThat(io.reading(Capsule.read(0, 2), 1024).array()).containsOnly(0);
        assertThat(io.reading(Capsule.read(last, 1), 512).array()).containsOnly(0);
    }

    private void expect(int status, Capsule command) {
        assertThat(io.run(command.cid(0xFEDC)))
                .extracting(
                        Capsule.Response::status, Capsule.Response::dnr, Capsule.Response::cid, Capsule.Response::sqid)
                .containsExactly(status, true, 0xFEDC, 1);
    }

    @Test
    void aNullVolumeNeverReturnsStaleBufferData() {
        io.writing(Capsule.write(0, 128), RdmaProviderFixture.randomBytes(65536, 5));
        io.reading(Capsule.read(0, 128), 65536);
        target.until(() -> target.total(CounterSubject.POLLER, Counter.BUFFER_BYTES) == 0);
        assertThat(io.reading(Capsule.of(0x02, 2, 0, 0, 15), 65536).array()).containsOnly(0);
    }

    @ParameterizedTest
    @ValueSource(strings = {"a short capsule", "a long capsule", "a wrong key to read", "a wrong key to write"})
    void onlyItsOwnConnectionEndsOn(String fault) {
        RawRdmaQueue other = admin.ioQueue(2, 16);
        switch (fault) {
            case "a short capsule" -> io.sendBytes(new byte[63]);
            case "a long capsule" -> io.sendBytes(new byte[64 + 4097]);
            case "a wrong key to read" ->
                io.send(Capsule.read(0, 1).keyed(0x40, io.peer.base, 512, io.peer.region.rkey() ^ 0x11));
            default -> io.send(Capsule.write(0, 1).keyed(0x40, io.peer.base, 512, io.peer.region.rkey() ^ 0x11));
        }
        io.awaitDisconnect();
        target.awaitConnections(2);
        assertThat(io.responses).isEmpty();
        assertThat(other.reading(Capsule.read(0, 1), 512).array()).containsOnly(0);
    }

    @Test
    void aHostThatExceedsItsDepthIsDisconnected() {
        RawRdmaQueue shallow = admin.ioQueue(2, 4);
        shallow.send(Stream.generate(() -> Capsule.of(0x00, 1)).limit(5).toArray(Capsule[]::new));
        RdmaProviderFixture.until(() -> shallow.peer.sends.inFlight() == 0, shallow.peer::poll);
        shallow.awaitDisconnect();
        assertThat(io.run(Capsule.of(0x00, 1)).status()).isZero();
    }

    @Test
    void aHostThatVanishesUnderLoadLeaksNoBuffers() {
        io.send(IntStream.range(0, 100)
                .mapToObj(i -> io.withKeyedSgl(i % 2 == 0 ? Capsule.read(0, 512) : Capsule.write(0, 512), 0, 512 * 512))
                .toArray(Capsule[]::new));
        target.until(() -> !io.responses.isEmpty());
        io.close();
        target.awaitConnections(1);
        assertThat(target.total(CounterSubject.POLLER, Counter.BUFFER_BYTES)).isZero();
    }
}
