package io.blockwire.target.testing;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.testing.RawSocket;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;

/**
 * A {@link QueueLoad} on LUN 0 of an iSCSI session. A command's tag is its index in the load. Each write brings as much
 * immediate data as it may. As Linux does, the host sends a command again after a unit attention, and after TASK SET
 * FULL once another command has completed.
 */
public final class IscsiQueueLoad extends QueueLoad {
    private static final int FIRST_BURST = 8192;

    private final Deque<Integer> refused = new ArrayDeque<>();
    private int cmdSn;
    private int refusals;

    /** Logs in. */
    IscsiQueueLoad(RawSocket socket, String initiator, String target) {
        super(socket, 48);
        socket.write(encode(IscsiPdu.of(0x43, 0x87)
                .set(8, 0x8000_0001)
                .withKeys("InitiatorName=" + initiator, "TargetName=" + target, "MaxRecvDataSegmentLength=262144")));
        ByteBuffer response = socket.read(48);
        socket.read(pduLength(response) - 48);
        assertThat(response.getShort(36)).as("login status").isZero();
    }

    /** Returns how often the target has answered TASK SET FULL. */
    public int refusals() {
        return refusals;
    }

    private static byte[] encode(IscsiPdu pdu) {
        return RawSocket.join(pdu.header().array(), Arrays.copyOf(pdu.data(), (pdu.data().length + 3) & -4));
    }

    @Override
    void sendCommand(int index, boolean read) {
        int length = lengthOf(index);
        String cdb = ScsiHost.cdb(read ? "8800" : "8a00", lbaOf(index), length / 512);
        send(encode(IscsiPdu.command(0, cdb, read ? ScsiHost.READS : ScsiHost.WRITES, length)
                .set(16, index)
                .set(24, cmdSn++)
                .withData(read ? new byte[0] : Arrays.copyOf(dataOf(index), Math.min(length, FIRST_BURST)))));
    }

    @Override
    int pduLength(ByteBuffer start) {
        return 48 + ((start.getInt(4) + 3) & -4);
    }

    @Override
    void onPdu(ByteBuffer pdu) {
        int tag = pdu.getInt(16);
        if (pdu.get(0) == 0x20) { // a ping, after a long idle time
            send(encode(IscsiPdu.of(0x40, 0x80)
                    .set(16, IscsiPdu.NO_TAG)
                    .set(20, pdu.getInt(20))
                    .set(24, cmdSn)));
        } else if (pdu.get(0) == 0x31) {
            int offset = pdu.getInt(40);
            byte[] data = Arrays.copyOfRange(dataOf(tag), offset, offset + pdu.getInt(44));
            send(encode(TcpScsiHost.dataOut(tag, pdu.getInt(20), 0, offset, data, true)));
        } else if (pdu.get(3) == 0x28 || pdu.get(3) == 0x08) {
            refusals++;
            refused.add(tag);
            if (refused.size() == outstanding()) {
                sendCommand(refused.remove(), isReading());
            }
        } else if (pdu.get(3) == 2 && pdu.get(52) == 6) {
            sendCommand(tag, isReading());
        } else {
            assertThat(List.of((int) pdu.get(0), (int) pdu.get(3))).containsExactly(isReading() ? 0x25 : 0x21, 0);
            if (isReading()) {
                verify(tag, pdu, 48);
            }
            if (!refused.isEmpty()) {
                sendCommand(refused.remove(), isReading());
            }
            onCompleted();
        }
    }
}
