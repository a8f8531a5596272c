package io.blockwire.target.fuzz;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.blockwire.fabric.fuzz.FuzzSocket;
import io.blockwire.fabric.testing.RawSocket;
import io.blockwire.target.testing.IscsiPdu;
import io.blockwire.target.testing.TcpScsiHost;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;

/**
 * A host's iSCSI or iSER connection for fuzzing, which sends arbitrary bytes and tolerates any response. The harness's
 * thread owns it.
 */
final class ScsiFuzzConnection implements FuzzedTarget.HostConnection {
    private static final int HEADER = 48;
    private static final int ISER_HEADER = 28;
    private static final int LOGIN_RESPONSE = 0x23;
    private static final int R2T = 0x31;
    private static final int TO_FULL_FEATURE = 0x83;
    private static final int DATA_OUT_BYTES = 8192;

    /** The keys and values in the target's Login Responses. */
    final Map<String, String> loginKeys = new HashMap<>();

    boolean answersR2ts = true;

    private final FuzzedTarget target;
    private final FuzzSocket socket;
    private final FuzzHostRdmaConnection rdma;
    private byte[] outgoing = {};
    private boolean headerDigest;
    private boolean dataDigest;
    private int cmdSn;
    private int tag;

    /** Connects over iSER, or over TCP if {@code privateData} is null. */
    ScsiFuzzConnection(FuzzedTarget target, byte[] privateData) {
        this.target = target;
        socket = privateData == null ? target.connectTcp() : null;
        rdma = privateData == null ? null : target.connectRdma(privateData);
    }

    boolean isIser() {
        return rdma != null;
    }

    void write(byte[] bytes) {
        if (socket != null) {
            socket.write(bytes, target::step);
        } else {
            rdma.send(bytes);
        }
    }

    /** Sets a PDU's task tag and CmdSN to the next values. */
    IscsiPdu numbered(IscsiPdu pdu) {
        return pdu.set(16, ++tag).set(24, (pdu.u8(0) & 0x40) == 0 ? cmdSn++ : cmdSn);
    }

    /**
     * Sends a PDU with correct padding and digests. Over iSER, its header advertises the host's buffer according to the
     * command's read and write flags.
     */
    void send(IscsiPdu pdu) {
        byte[] header = pdu.header().array();
        if (rdma != null) {
            int validStags = pdu.opcode() != 1 ? 0 : (pdu.u8(1) & 0x40) >> 4 | (pdu.u8(1) & 0x20) >> 2;
            ByteBuffer keys = ByteBuffer.allocate(ISER_HEADER).putInt((0x10 | validStags) << 24);
            keys.putInt(rdma.key())
                    .putLong(rdma.dataAddress())
                    .putInt(rdma.key())
                    .putLong(rdma.dataAddress());
            write(RawSocket.join(keys.array(), header, pdu.data()));
            return;
        }
        byte[] data = Arrays.copyOf(pdu.data(), (pdu.data().length + 3) & -4);
        write(RawSocket.join(
                header,
                headerDigest ? RawSocket.digest(header) : new byte[0],
                data,
                dataDigest && data.length > 0 ? RawSocket.digest(data) : new byte[0]));
    }

    /** Sets the data that the target may ask for. Over TCP, an R2T beyond the end of the data gets zeroes. */
    void setWriteData(byte[] data) {
        outgoing = data;
        if (rdma != null) {
            rdma.putData(data);
        }
    }

    @Override
    public boolean poll() {
        if (rdma != null) {
            return rdma.receive(message ->
                    onPdu(ByteBuffer.wrap(message).position(ISER_HEADER).slice()));
        }
        boolean any = socket.read();
        while (socket.in.remaining() >= HEADER) {
            ByteBuffer pdu = socket.in.slice();
            int data = (pdu.getInt(4) + 3) & -4;
            int length = HEADER + (headerDigest ? 4 : 0) + data + (dataDigest && data > 0 ? 4 : 0);
            if (pdu.get(0) == LOGIN_RESPONSE && length > pdu.remaining()) {
                break;
            }
            onPdu(pdu);
            socket.skip(length);
        }
        return any;
    }

    private void onPdu(ByteBuffer pdu) {
        if (!pdu.hasRemaining()) {
            return; // an iSER HelloReply, which has no iSCSI PDU
        } else if (pdu.get(0) == LOGIN_RESPONSE) {
            for (String pair :
                    UTF_8.decode(pdu.slice(HEADER, pdu.getInt(4))).toString().split("\0")) {
                String[] parts = pair.split("=", 2);
                loginKeys.put(parts[0], parts[parts.length - 1]);
            }
            if ((pdu.get(1) & TO_FULL_FEATURE) == TO_FULL_FEATURE) {
                headerDigest = "CRC32C".equals(loginKeys.get("HeaderDigest"));
                dataDigest = "CRC32C".equals(loginKeys.get("DataDigest"));
            }
        } else if (pdu.get(0) == R2T && answersR2ts && target.chargeSolicited(pdu.getInt(44))) {
            int end = pdu.getInt(40) + pdu.getInt(44);
            for (int at = pdu.getInt(40), dataSn = 0; at < end; at += DATA_OUT_BYTES) {
                int from = Math.min(at, outgoing.length);
                byte[] data = Arrays.copyOfRange(outgoing, from, from + Math.min(DATA_OUT_BYTES, end - at));
                send(TcpScsiHost.dataOut(pdu.getInt(16), pdu.getInt(20), dataSn++, at, data, at + data.length == end));
            }
        }
    }

    @Override
    public void close() {
        (rdma == null ? socket : rdma).close();
    }
}
