package io.blockwire.target.testing;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** A {@link QueueLoad} on namespace 1 of an NVMe/TCP I/O queue. A command's id is its index in the load. */
final class NvmeQueueLoad extends QueueLoad {
    private final RawTcpQueue queue;

    NvmeQueueLoad(RawTcpQueue queue) {
        super(queue.socket, 8);
        this.queue = queue;
    }

    @Override
    void sendCommand(int index, boolean read) {
        int length = lengthOf(index);
        Capsule command = (read ? Capsule.read(lbaOf(index), length / 512) : Capsule.write(lbaOf(index), length / 512))
                .cid(index);
        send(queue.encode(
                !read && length == SMALL ? command.withInCapsuleData(dataOf(index)) : command.sgl(0x5A, 0, length)));
    }

    @Override
    int pduLength(ByteBuffer start) {
        return Integer.reverseBytes(start.getInt(4));
    }

    @Override
    void onPdu(ByteBuffer pdu) {
        pdu.order(ByteOrder.LITTLE_ENDIAN);
        int cid = pdu.getChar(8);
        switch (pdu.get(0)) {
            case 9 -> send(queue.pdus.transfer(6, 4, cid, pdu.getChar(10), 0, lengthOf(cid), dataOf(cid)));
            case 7 -> verify(cid, pdu, pdu.get(3));
            case 5 -> {
                assertThat(pdu.getChar(22) >> 1).as("status").isZero();
                onCompleted();
            }
            default -> throw new AssertionError("a PDU of type " + pdu.get(0));
        }
    }
}
