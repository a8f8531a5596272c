package io.blockwire.target.fuzz;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.fuzz.FuzzSocket;
import io.blockwire.fabric.testing.RawPdus;
import io.blockwire.fabric.testing.RawSocket;
import io.blockwire.target.testing.Capsule;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;

/** An NVMe queue over TCP or RDMA that sends anything, and expects nothing. */
final class NvmeLine implements Stage.Line {
    private static final int CAPSULE_COMMAND = 4;
    private static final int CAPSULE_RESPONSE = 5;
    private static final int H2C_DATA = 6;
    private static final int C2H_DATA = 7;
    private static final int R2T = 9;
    private static final int LAST_PDU = 4;
    private static final int KEPT_BYTES = 8192;

    /** The first dword of the last response. */
    int result;

    boolean answersR2ts = true;

    private final Stage stage;
    private final RawPdus pdus;
    private final FuzzSocket wire;
    private final RdmaLine rdma;
    private byte[] outgoing = {};
    private byte[] incoming = {};

    /** How a command's SGL is filled in. */
    enum Data {
        AS_IT_IS,
        IN_CAPSULE,
        BUFFER,
        /** On RDMA, the data is descriptors. Those with key 0 get the host's, and an address relative to its buffer. */
        LIST
    }

    NvmeLine(Stage stage, RawPdus pdus) {
        this.stage = stage;
        this.pdus = pdus;
        wire = stage.dialTcp();
        rdma = null;
    }

    NvmeLine(Stage stage, byte[] privateData) {
        this.stage = stage;
        pdus = RawPdus.PLAIN;
        wire = null;
        rdma = stage.dialRdma(privateData);
    }

    void initialise() {
        if (wire != null) {
            write(RawPdus.initialisation(0, 0, pdus.alignment() / 4 - 1, pdus.digests(), 0));
        }
    }

    void write(byte[] bytes) {
        if (wire != null) {
            wire.write(bytes, stage::step);
        } else {
            rdma.send(bytes);
        }
    }

    /** With the right lengths and digests. */
    void writePdu(int type, int flags, byte[] fields, byte[] data) {
        write(pdus.pdu(type, flags, fields, data));
    }

    void send(byte[] command, Data how, int length, byte[] data) {
        ByteBuffer sqe = ByteBuffer.wrap(Arrays.copyOf(command, 64)).order(ByteOrder.LITTLE_ENDIAN);
        if (how == Data.IN_CAPSULE) {
            sqe.put(24, Capsule.descriptor(0x01, 0, data.length, 0));
        } else if (how == Data.BUFFER && rdma == null) {
            outgoing = data;
            sqe.put(24, Capsule.descriptor(0x5A, 0, length, 0));
        } else if (how == Data.BUFFER) {
            rdma.putData(data);
            sqe.put(24, Capsule.descriptor(sqe.get(39), rdma.dataAddress(), length, rdma.key()));
        } else if (how == Data.LIST && rdma != null) {
            sqe.put(24, Capsule.descriptor(0x31, 0, data.length, 0));
            ByteBuffer list = ByteBuffer.wrap(data).order(ByteOrder.LITTLE_ENDIAN);
            for (int at = 0; at + 16 <= data.length; at += 16) {
                if (list.getInt(at + 11) == 0) {
                    list.putLong(at, rdma.dataAddress() + list.getChar(at)).putInt(at + 11, rdma.key());
                }
            }
        }
        byte[] carried = how == Data.BUFFER ? new byte[0] : data;
        write(rdma == null ? pdus.pdu(CAPSULE_COMMAND, 0, sqe.array(), carried) : RawSocket.join(sqe.array(), carried));
    }

    /** What the last command has read. */
    byte[] data(int length) {
        return rdma == null ? Arrays.copyOf(incoming, length) : rdma.data(length);
    }

    @Override
    public boolean pump() {
        if (rdma != null) {
            return rdma.receive(
                    cqe -> result = (int) Capsule.Response.of(cqe, 0).result());
        }
        boolean any = wire.read();
        while (wire.in.remaining() >= 8) {
            ByteBuffer pdu = wire.in.slice().order(ByteOrder.LITTLE_ENDIAN);
            int length = pdu.getInt(4);
            assertThat(length).as("PLEN").isGreaterThanOrEqualTo(8);
            if (length <= KEPT_BYTES && length > pdu.remaining()) {
                break;
            } else if (length <= KEPT_BYTES) {
                take(pdu, length);
            }
            wire.skip(length);
        }
        return any;
    }

    private void take(ByteBuffer pdu, int length) {
        if (pdu.get(0) == CAPSULE_RESPONSE) {
            result = pdu.getInt(8);
        } else if (pdu.get(0) == C2H_DATA) {
            incoming = new byte[length - (pdu.get(3) & 0xFF)];
            pdu.get(pdu.get(3) & 0xFF, incoming);
        } else if (pdu.get(0) == R2T && answersR2ts && stage.affords(pdu.getInt(16))) {
            byte[] data = Arrays.copyOf(outgoing, pdu.getInt(16));
            write(pdus.transfer(
                    H2C_DATA, LAST_PDU, pdu.getChar(8), pdu.getChar(10), pdu.getInt(12), data.length, data));
        }
    }

    @Override
    public void close() {
        (rdma == null ? wire : rdma).close();
    }
}
