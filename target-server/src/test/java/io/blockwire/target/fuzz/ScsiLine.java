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

/** An iSCSI or iSER connection that sends anything, and expects nothing. */
final class ScsiLine implements Stage.Line {
    private static final int HEADER = 48;
    private static final int ISER_HEADER = 28;
    private static final int LOGIN_RESPONSE = 0x23;
    private static final int R2T = 0x31;
    private static final int TO_FULL_FEATURE = 0x83;
    private static final int DATA_OUT_BYTES = 8192;

    /** What the target has said in the login. */
    final Map<String, String> answers = new HashMap<>();

    boolean answersR2ts = true;

    private final Stage stage;
    private final FuzzSocket wire;
    private final RdmaLine rdma;
    private byte[] outgoing = {};
    private boolean headerDigest;
    private boolean dataDigest;
    private int cmdSn;
    private int tag;

    /** Over iSER, unless there is no private data. */
    ScsiLine(Stage stage, byte[] privateData) {
        this.stage = stage;
        wire = privateData == null ? stage.dialTcp() : null;
        rdma = privateData == null ? null : stage.dialRdma(privateData);
    }

    boolean isIser() {
        return rdma != null;
    }

    void write(byte[] bytes) {
        if (wire != null) {
            wire.write(bytes, stage::step);
        } else {
            rdma.send(bytes);
        }
    }

    /** Gives it the next tag and command number. */
    IscsiPdu numbered(IscsiPdu pdu) {
        return pdu.set(16, ++tag).set(24, (pdu.u8(0) & 0x40) == 0 ? cmdSn++ : cmdSn);
    }

    /** With the right padding and digests, or with an iSER header that offers the host's buffer as the flags ask. */
    void send(IscsiPdu pdu) {
        byte[] header = pdu.header().array();
        if (rdma != null) {
            int offers = pdu.opcode() != 1 ? 0 : (pdu.u8(1) & 0x40) >> 4 | (pdu.u8(1) & 0x20) >> 2;
            ByteBuffer keys = ByteBuffer.allocate(ISER_HEADER).putInt((0x10 | offers) << 24);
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

    /** Data that the target may ask for. Zeroes follow it. */
    void offer(byte[] data) {
        outgoing = data;
        if (rdma != null) {
            rdma.putData(data);
        }
    }

    @Override
    public boolean pump() {
        if (rdma != null) {
            return rdma.receive(message ->
                    take(ByteBuffer.wrap(message).position(ISER_HEADER).slice()));
        }
        boolean any = wire.read();
        while (wire.in.remaining() >= HEADER) {
            ByteBuffer pdu = wire.in.slice();
            int data = (pdu.getInt(4) + 3) & -4;
            int length = HEADER + (headerDigest ? 4 : 0) + data + (dataDigest && data > 0 ? 4 : 0);
            if (pdu.get(0) == LOGIN_RESPONSE && length > pdu.remaining()) {
                break;
            }
            take(pdu);
            wire.skip(length);
        }
        return any;
    }

    private void take(ByteBuffer pdu) {
        if (!pdu.hasRemaining()) {
            return; // iSER's answer to a Hello
        } else if (pdu.get(0) == LOGIN_RESPONSE) {
            for (String pair :
                    UTF_8.decode(pdu.slice(HEADER, pdu.getInt(4))).toString().split("\0")) {
                String[] parts = pair.split("=", 2);
                answers.put(parts[0], parts[parts.length - 1]);
            }
            if ((pdu.get(1) & TO_FULL_FEATURE) == TO_FULL_FEATURE) {
                headerDigest = "CRC32C".equals(answers.get("HeaderDigest"));
                dataDigest = "CRC32C".equals(answers.get("DataDigest"));
            }
        } else if (pdu.get(0) == R2T && answersR2ts && stage.affords(pdu.getInt(44))) {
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
        (rdma == null ? wire : rdma).close();
    }
}
