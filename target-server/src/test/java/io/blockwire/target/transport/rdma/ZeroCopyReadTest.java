package io.blockwire.target.transport.rdma;

import static io.blockwire.fabric.testing.RdmaProviderFixture.randomBytes;
import static io.blockwire.target.testing.TargetFixture.export;
import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.testing.RdmaProviderFixture;
import io.blockwire.target.store.Store;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.testing.Capsule;
import io.blockwire.target.testing.RawRdmaQueue;
import io.blockwire.target.testing.ScsiHost;
import io.blockwire.target.testing.StallingExecutor;
import io.blockwire.target.testing.SteppedTarget;
import io.blockwire.target.testing.TargetTestBase;
import io.blockwire.target.testing.TestSettings;
import java.time.Duration;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests the reads that RDMA sends straight from a RAM volume's memory, while hosts stall and the volume changes. */
class ZeroCopyReadTest extends TargetTestBase {
    private static final int MIB = 1 << 20;
    private static final byte[] OLD = randomBytes(MIB, 1);

    private final StallingExecutor threads = new StallingExecutor();

    private void start(String text) {
        fixture.withEnvironment(environment -> TestSettings.withThreads(environment, _ -> threads))
                .start(text);
    }

    private static long mrs(SteppedTarget target) {
        return target.total(CounterSubject.DEVICE, Counter.MRS);
    }

    /** Writes {@link #OLD} to the volume's start, and reads it until the volume is registered. */
    private static void fillAndRegister(SteppedTarget target, RawRdmaQueue io) {
        long before = mrs(target);
        assertOk(io.writing(Capsule.write(0, 2048), OLD));
        assertThat(io.reading(Capsule.read(0, 2048), MIB).array()).isEqualTo(OLD);
        target.until(() -> mrs(target) == before + 1);
    }

    private static Store store(SteppedTarget target) {
        return target.target
                .exportTable()
                .volumeEntries()
                .findFirst()
                .orElseThrow()
                .volume()
                .store();
    }

    private void setStalled(RawRdmaQueue host, boolean stalled) {
        fixture.target.faults().setStalled(host.peer.qp.number() + 1, stalled);
    }

    private void sendStalledRead(RawRdmaQueue host) {
        setStalled(host, true);
        host.peer.put(0, filled(MIB, -1));
        host.send(host.withKeyedSgl(Capsule.read(0, 2048), 0, MIB));
        fixture.target.settle();
    }

    /** Changes the volume's first MiB in the named way, and returns what it must then hold. */
    private static byte[] change(RawRdmaQueue io, String how) {
        byte[] expected = OLD.clone();
        switch (how) {
            case "write" -> {
                byte[] data = randomBytes(40 << 10, 2);
                assertOk(io.writing(Capsule.write(61, 80), data));
                System.arraycopy(data, 0, expected, 61 * 512, data.length);
            }
            case "zero" -> {
                assertOk(io.run(Capsule.writeZeroes(3, 1)));
                Arrays.fill(expected, 3 * 512, 4 * 512, (byte) 0);
            }
            default -> {
                assertOk(io.run(Capsule.discard(1, 8191)));
                Arrays.fill(expected, 512, MIB, (byte) 0);
            }
        }
        return expected;
    }

    @ParameterizedTest
    @ValueSource(strings = {"write", "zero", "discard"})
    void aChangeNeitherWaitsForAStalledReaderNorReachesIt(String how) {
        start(export("default", "ram:16M"));
        RawRdmaQueue reader = fixture.io();
        RawRdmaQueue writer = fixture.io();
        fillAndRegister(fixture.target, writer);
        sendStalledRead(reader);

        byte[] expected = change(writer, how);
        assertThat(store(fixture.target).addressOf(0, MIB))
                .as("the address of data that is partly in overlays")
                .isZero();
        assertThat(writer.reading(Capsule.read(0, 2048), MIB).array()).isEqualTo(expected);
        assertThat(reader.responses).isEmpty();

        setStalled(reader, false);
        assertOk(reader.next());
        assertThat(reader.peer.get(0, MIB)).isEqualTo(OLD);
        fixture.target.settle();
        assertThat(store(fixture.target).addressOf(0, MIB)).isNotZero();
        assertThat(writer.reading(Capsule.read(0, 2048), MIB).array()).isEqualTo(expected);
    }

    /** The reader leaves its socket unread, so most of its 24 MiB of data stay in the target's send queue. */
    @ParameterizedTest
    @ValueSource(strings = {"write", "discard"})
    void theSameHoldsForAnIwarpHostThatStopsReading(String how) {
        try (SteppedTarget target =
                new SteppedTarget(RdmaProviderFixture.iwarp(), config -> config.withPool(512 * MIB))) {
            RawRdmaQueue reader = RawRdmaQueue.controller(target).ioQueue(1, 32);
            RawRdmaQueue writer = RawRdmaQueue.controller(target).ioQueue(1, 32);
            fillAndRegister(target, writer);
            target.queues.remove(reader);
            reader.send(Collections.nCopies(24, reader.withKeyedSgl(Capsule.read(0, 2048), 0, MIB))
                    .toArray(Capsule[]::new));
            target.settle();

            byte[] expected = change(writer, how);
            assertThat(store(target).addressOf(0, MIB)).isZero();
            assertThat(writer.reading(Capsule.read(0, 2048), MIB).array()).isEqualTo(expected);

            target.queues.add(reader);
            target.until(() -> reader.responses.size() == 24);
            assertThat(reader.peer.get(0, MIB)).isEqualTo(OLD);
        }
    }

    @Test
    void aWriteLastsWhenTheStalledReaderDisconnects() {
        start(export("default", "ram:16M"));
        RawRdmaQueue reader = fixture.io();
        RawRdmaQueue writer = fixture.io();
        fillAndRegister(fixture.target, writer);
        sendStalledRead(reader);
        byte[] expected = change(writer, "write");

        reader.close();
        fixture.passTimeUntil(() -> store(fixture.target).addressOf(0, MIB) != 0);
        assertThat(writer.reading(Capsule.read(0, 2048), MIB).array()).isEqualTo(expected);
    }

    @Test
    void aRemovalDoesNotWaitForAStalledReaderAndTheMrOutlastsTheRead() {
        start(export("default", "ram:16M", "null:1M"));
        RawRdmaQueue reader = fixture.io();
        fillAndRegister(fixture.target, reader);
        long registered = mrs(fixture.target);
        sendStalledRead(reader);

        fixture.forceReload("[export.default]\nallow-any-host = true\nvolume.2.source = 'null:1M'\n");
        fixture.target.advance(Duration.ofSeconds(1));
        assertThat(mrs(fixture.target)).isEqualTo(registered);

        setStalled(reader, false);
        assertOk(reader.next());
        assertThat(reader.peer.get(0, MIB)).isEqualTo(OLD);
        fixture.passTimeUntil(() -> mrs(fixture.target) == registered - 1);
    }

    @Test
    void readsAreCopiedWhileTheRegistrationRunsAndAfterItHasFailed() {
        start(export("default", "ram:16M"));
        RawRdmaQueue reader = fixture.io();
        RawRdmaQueue writer = fixture.io();
        long before = mrs(fixture.target);
        assertOk(writer.writing(Capsule.write(0, 2048), OLD));
        threads.stallWhen(() -> true);
        assertThat(reader.reading(Capsule.read(0, 2048), MIB).array()).isEqualTo(OLD);
        fixture.target.settle();
        fixture.target.faults().failNextRegistration();
        assertThat(threads.resume()).isTrue();
        fixture.target.advance(Duration.ofSeconds(1));

        sendStalledRead(reader);
        change(writer, "write");
        assertThat(store(fixture.target).addressOf(0, MIB)).isNotZero();
        setStalled(reader, false);
        assertOk(reader.next());
        assertThat(reader.peer.get(0, MIB)).isEqualTo(OLD);
        assertThat(mrs(fixture.target)).isEqualTo(before);
    }

    @Test
    void iserReadsAGrownVolumeInRoundsAndAcrossItsRegions() {
        String listen = "listen = ['iser://127.0.0.1:3260']\n";
        start(listen + export("default", "ram:2M"));
        fixture.reload(listen + export("default", "ram:4M"));
        ScsiHost host = ScsiHost.connectTo(fixture.target, 0).login();
        long before = mrs(fixture.target);
        byte[] data = randomBytes(3 * MIB, 3);
        host.writeBlocks(1, data);
        host.readBlocks(0, 3 * MIB);
        fixture.target.until(() -> mrs(fixture.target) == before + 2);

        for (int offset : List.of(0, 512, MIB - 512)) {
            assertThat(host.readBlocks(1 + offset / 512, 2 * MIB))
                    .isEqualTo(Arrays.copyOfRange(data, offset, offset + 2 * MIB));
        }
    }
}
