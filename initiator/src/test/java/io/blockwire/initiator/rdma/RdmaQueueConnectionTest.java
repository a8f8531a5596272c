package io.blockwire.initiator.rdma;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.pool.Extent;
import io.blockwire.fabric.pool.Segment;
import io.blockwire.fabric.rdma.ConnectParameters;
import io.blockwire.fabric.rdma.ConnectionManager;
import io.blockwire.fabric.rdma.PathSettings;
import io.blockwire.fabric.rdma.RdmaProvider;
import io.blockwire.fabric.rdma.SendQueueShape;
import io.blockwire.fabric.soft.DeviceProfile;
import io.blockwire.fabric.soft.SoftTestProvider;
import io.blockwire.fabric.testing.RawPdus;
import io.blockwire.fabric.testing.RdmaPeer;
import io.blockwire.fabric.testing.RdmaProviderFixture;
import io.blockwire.initiator.transport.Association;
import io.blockwire.initiator.transport.ClockAndThreads;
import io.blockwire.initiator.transport.QueueConnection;
import io.blockwire.wire.StructFields;
import io.blockwire.wire.nvme.Opcode;
import io.blockwire.wire.nvme.Sqe;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests that the initiator's NVMe/RDMA connection rejects protocol violations, against a scripted target. */
@Timeout(60)
class RdmaQueueConnectionTest {
    private static final int LENGTH = 4096;

    @AutoClose
    private final Closer resources = new Closer();

    private final MemorySegment buffers = Arena.ofAuto().allocate(3 * LENGTH);
    private ConnectionManager manager;
    private QueueConnection connection;
    private RdmaPeer target;

    /** Connects, and sends a Read into the middle third of the buffers. Returns the SQE that the target received. */
    private ByteBuffer start() {
        RdmaProvider provider = new SoftTestProvider(DeviceProfile.CONNECTX);
        resources.defer(() -> RdmaProviderFixture.closeAndCheckLeaks(provider));
        manager = resources.add(provider.openManager());
        ConnectionManager.Listener listener =
                resources.add(manager.listen(new InetSocketAddress("127.0.0.1", 0), (endpoint, _) -> {
                    target = resources.add(new RdmaPeer(endpoint, new SendQueueShape(16, 1, 0), 4, false));
                    target.postReceive(0, 0, 64);
                    endpoint.accept(new ConnectParameters(StructFields.zeroed(32), 4, 0, 7));
                }));
        Association association = resources.add(resources
                .add(new RdmaHostTransport(provider, PathSettings.DEFAULT, ClockAndThreads.SYSTEM))
                .associate(listener.address()));
        CompletableFuture<QueueConnection> opening = CompletableFuture.supplyAsync(() -> association.open(
                new QueueConnection.Spec(1, 4, 1, new Extent(buffers.address(), buffers.byteSize()), 0, 1, 30_000)));
        RdmaProviderFixture.until(opening::isDone, manager::dispatch);
        connection = resources.add(opening.join());
        Sqe.start(Memory.ALL, connection.sqe(0), Opcode.READ, 0, 1);
        connection.send(0, new Segment().set(buffers.address() + LENGTH, LENGTH, null), LENGTH, false);
        RdmaProviderFixture.until(() -> !target.completions.isEmpty(), this::step);
        return ByteBuffer.wrap(target.get(0, 64)).order(ByteOrder.LITTLE_ENDIAN);
    }

    private void step() {
        connection.flush();
        target.poll();
        manager.dispatch();
        connection.poll((_, _) -> {
            throw new AssertionError("the command completed, but the connection should have failed");
        });
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "another id",
                "a short response",
                "a wrong offset",
                "too much data",
                "a wrong key",
                "another's key invalidated"
            })
    void aProtocolViolationFailsTheConnectionAndLeavesHostMemoryUntouched(String violation) {
        ByteBuffer command = start();
        int key = command.getInt(35);
        target.put(LENGTH, RdmaProviderFixture.randomBytes(2 * LENGTH, 1));
        target.put(
                64,
                RawPdus.fields(16)
                        .putShort(12, (short) (command.getShort(2) + (violation.equals("another id") ? 1 : 0)))
                        .array());
        if (List.of("a wrong offset", "too much data", "a wrong key").contains(violation)) {
            target.sends.startRdma(
                    false,
                    command.getLong(24) - (violation.equals("a wrong offset") ? 1 : 0),
                    key + (violation.equals("a wrong key") ? 1 : 0));
            target.add(LENGTH, violation.equals("too much data") ? LENGTH + 1 : LENGTH);
        }
        target.sends.startSendWithInvalidate(key + (violation.equals("another's key invalidated") ? 1 : 0));
        target.add(64, violation.equals("a short response") ? 15 : 16);
        target.sends.flush();
        assertThatThrownBy(() -> RdmaProviderFixture.until(() -> false, this::step))
                .isInstanceOf(FabricException.class);
        assertThat(buffers.toArray(ValueLayout.JAVA_BYTE)).containsOnly(0);
    }
}
