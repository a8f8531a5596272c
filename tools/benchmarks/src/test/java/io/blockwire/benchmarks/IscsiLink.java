package io.blockwire.benchmarks;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.FabricException;
import io.blockwire.target.config.Export;
import io.blockwire.target.testing.IscsiPdu;
import io.blockwire.wire.iscsi.Bhs;
import java.io.EOFException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.IntConsumer;

/**
 * An {@link InProcessLoad}'s iSCSI session, for LUN 0. It spends less on a command than a target does, which libiscsi
 * does not. A write must fit into immediate data. The load's thread owns it.
 */
final class IscsiLink implements InProcessLoad.Link {
    private static final int BLOCK = 512;
    private static final int BUFFER_BYTES = 1 << 20;
    private static final int SIMPLE_TASK = 1;
    private static final int TEST_UNIT_READY = 0x00;
    private static final int READ_16 = 0x88;
    private static final int WRITE_16 = 0x8A;

    private final ByteBuffer input = ByteBuffer.allocateDirect(BUFFER_BYTES);
    private final ByteBuffer output = ByteBuffer.allocateDirect(BUFFER_BYTES);
    private final SocketChannel socket;
    private final int bytes;
    private int cmdSn;
    private int expStatSn;
    private boolean toleratesErrors;

    IscsiLink(TargetProcess server, LoadSpec load) {
        bytes = load.kib() << 10;
        try {
            socket = SocketChannel.open(new InetSocketAddress(TargetProcess.HOST, server.port()));
            socket.setOption(StandardSocketOptions.TCP_NODELAY, true).configureBlocking(false);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        IscsiPdu login = IscsiPdu.of(0x43, 0x87)
                .set(8, 0x8000_0001)
                .withKeys(
                        "InitiatorName=" + Export.IQN_PREFIX + "race",
                        "TargetName=" + Export.DEFAULT_IQN,
                        "SessionType=Normal",
                        "ImmediateData=Yes",
                        "MaxRecvDataSegmentLength=262144");
        output.put(login.header()).put(login.data()).put(new byte[Bhs.padding(login.data().length)]);
        awaitResponse();
        toleratesErrors = true; // a new session has a unit attention
        putCommand(0, 0, TEST_UNIT_READY, 0, 0);
        awaitResponse();
        toleratesErrors = false;
    }

    private void awaitResponse() {
        AtomicBoolean answered = new AtomicBoolean();
        for (long start = System.nanoTime(); !answered.get(); poll(_ -> answered.set(true))) {
            assertThat(System.nanoTime() - start).as("ns without an answer").isLessThan(TimeUnit.SECONDS.toNanos(30));
        }
    }

    @Override
    public void submit(int slot, boolean read, long position) {
        putCommand(slot, read ? Bhs.READS : Bhs.WRITES, read ? READ_16 : WRITE_16, position, bytes);
    }

    private void putCommand(int tag, int direction, int operation, long position, int length) {
        int immediate = direction == Bhs.WRITES ? length : 0;
        output.putInt(Bhs.SCSI_COMMAND << 24 | (Bhs.FINAL | direction | SIMPLE_TASK) << 16)
                .putInt(immediate)
                .putLong(0)
                .putInt(tag)
                .putInt(length)
                .putInt(cmdSn++)
                .putInt(expStatSn)
                .putShort((short) (operation << 8))
                .putLong(position / BLOCK)
                .putInt(length / BLOCK)
                .putShort((short) 0)
                .position(output.position() + immediate);
    }

    @Override
    public void poll(IntConsumer onDone) {
        try {
            if (output.position() > 0) {
                socket.write(output.flip());
                output.compact();
            }
            if (socket.read(input) < 0) {
                throw new EOFException("the target has closed the session");
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        int at = 0;
        while (input.position() - at >= Bhs.LENGTH && input.position() - at >= pduLength(at)) {
            onPdu(at, onDone);
            at += pduLength(at);
        }
        if (at > 0) {
            input.flip().position(at).compact();
        }
    }

    private int pduLength(int at) {
        int data = input.getInt(at + Integer.BYTES);
        return Bhs.LENGTH + data + Bhs.padding(data);
    }

    private void onPdu(int at, IntConsumer onDone) {
        int opcode = input.get(at);
        int tag = input.getInt(at + Bhs.TASK_TAG);
        if (tag == Bhs.NO_TAG || (opcode == Bhs.DATA_IN && (input.get(at + Bhs.FLAGS) & Bhs.HAS_STATUS) == 0)) {
            return;
        }
        int status = input.getShort(at + (opcode == Bhs.LOGIN + Bhs.RESPONSE ? Bhs.LOGIN_STATUS : Bhs.RESPONSE_CODE));
        if ((status != 0 && !toleratesErrors) || opcode == Bhs.R2T) {
            throw new FabricException("the target sent opcode %#x with status %#x".formatted(opcode, status));
        }
        expStatSn = input.getInt(at + Bhs.STAT_SN) + 1;
        onDone.accept(tag);
    }

    @Override
    public void close() {
        try {
            socket.close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
