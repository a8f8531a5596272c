package io.blockwire.target.fuzz;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.fuzz.FuzzSocket;
import io.blockwire.fabric.testing.RawPdus;
import io.blockwire.fabric.testing.RawSocket;
import io.blockwire.target.testing.Capsule;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;

/**
 * A host's NVMe queue over TCP or RDMA for fuzzing, which sends arbitrary bytes and tolerates any response. The
 * harness's thread owns it.
 */
final class NvmeFuzzConnection implements FuzzedTarget.HostConnection {
    private static final int CAPSULE_COMMAND = 4;
    private static final int CAPSULE_RESPONSE = 5;
    private static final int H2C_DATA = 6;
    private static final int C2H_DATA = 7;
    private static final int R2T = 9;
    private static final int LAST_PDU = 4;
    private static final int MAX_PARSED_PDU_BYTES = 8192;

    /** Dword 0 of the last completion. */
    int result;

    boolean answersR2ts = true;

    private final FuzzedTarget target;
    private final RawPdus pdus;
    private final FuzzSocket socket;
    private final FuzzHostRdmaConnection rdma;
    private byte[] outgoing = {};
    private byte[] incoming = {};

    /** How a command's SGL is filled in. */
    enum SglMode {
        UNCHANGED,
        IN_CAPSULE,
        BUFFER,
        /**
         * On RDMA, the data is a list of SGL descriptors. A descriptor with rkey 0 gets the host's rkey, and its
         * address is taken as an offset in the host's buffer.
         */
        LIST
    }

    NvmeFuzzConnection(FuzzedTarget target, RawPdus pdus) {
        this.target = target;
        this.pdus = pdus;
        socket = target.connectTcp();
        rdma = null;
    }

    NvmeFuzzConnection(FuzzedTarget target, byte[] privateData) {
        this.target = target;
        pdus = RawPdus.PLAIN;
        socket = null;
        rdma = target.connectRdma(privateData);
    }

    void initialise() {
        if (socket != null) {
            write(RawPdus.initialisation(0, 0, pdus.alignment() / 4 - 1, pdus.digests(), 0));
        }
    }

    void write(byte[] bytes) {
        if (socket != null) {
            socket.write(bytes, target::step);
        } else {
            rdma.send(bytes);
        }
    }

    /** Sends a PDU with correct lengths and digests. */
    void writePdu(int type, int flags, byte[] fields, byte[] data) {
        write(pdus.pdu(type, flags, fields, data));
    }

    void send(byte[] command, SglMode sglMode, int length, byte[] data) {
        ByteBuffer sqe = ByteBuffer.wrap(Arrays.copyOf(command, 64)).order(ByteOrder.LITTLE_ENDIAN);
        if (sglMode == SglMode.IN_CAPSULE) {
            sqe.put(24, Capsule.descriptor(0x01, 0, data.length, 0));
        } else if (sglMode == SglMode.BUFFER && rdma == null) {
            outgoing = data;
            sqe.put(24, Capsule.descriptor(0x5A, 0, length, 0));
        } else if (sglMode == SglMode.BUFFER) {
            rdma.putData(data);
            sqe.put(24, Capsule.descriptor(sqe.get(39), rdma.dataAddress(), length, rdma.key()));
        } else if (sglMode == SglMode.LIST && rdma != null) {
            sqe.put(24, Capsule.descriptor(0x31, 0, data.length, 0));
            ByteBuffer list = ByteBuffer.wrap(data).order(ByteOrder.LITTLE_ENDIAN);
            for (int at = 0; at + 16 <= data.length; at += 16) {
                if (list.getInt(at + 11) == 0) {
                    list.putLong(at, rdma.dataAddress() + list.getChar(at)).putInt(at + 11, rdma.key());
                }
            }
        }
        byte[] inCapsule = sglMode == SglMode.BUFFER ? new byte[0] : data;
        write(
                rdma == null
                        ? pdus.pdu(CAPSULE_COMMAND, 0, sqe.array(), inCapsule)
                        : RawSocket.join(sqe.array(), inCapsule));
    }

    /** Returns the data that the last command has read. */
    byte[] data(int length) {
        return rdma == null ? Arrays.copyOf(incoming, length) : rdma.data(length);
    }

    @Override
    public boolean poll() {
        if (rdma != null) {
            return rdma.receive(
                    cqe -> result = (int) Capsule.Response.of(cqe, 0).result());
        }
        boolean any = socket.read();
        while (socket.in.remaining() >= 8) {
            ByteBuffer pdu = socket.in.slice().order(ByteOrder.LITTLE_ENDIAN);
            int length = pdu.getInt(4);
            assertThat(length).as("PLEN").isGreaterThanOrEqualTo(8);
            if (length <= MAX_PARSED_PDU_BYTES && length > pdu.remaining()) {
                break;
            } else if (length <= MAX_PARSED_PDU_BYTES) {
                onPdu(pdu, length);
            }
            socket.skip(length);
        }
        return any;
    }

    private void onPdu(ByteBuffer pdu, int length) {
        if (pdu.get(0) == CAPSULE_RESPONSE) {
            result = pdu.getInt(8);
        } else if (pdu.get(0) == C2H_DATA) {
            incoming = new byte[length - (pdu.get(3) & 0xFF)];
            pdu.get(pdu.get(3) & 0xFF, incoming);
        } else if (pdu.get(0) == R2T && answersR2ts && target.chargeSolicited(pdu.getInt(16))) {
            byte[] data = Arrays.copyOf(outgoing, pdu.getInt(16));
            write(pdus.transfer(
                    H2C_DATA, LAST_PDU, pdu.getChar(8), pdu.getChar(10), pdu.getInt(12), data.length, data));
        }
    }

    @Override
    public void close() {
        (rdma == null ? socket : rdma).close();
    }
}
