package io.blockwire.target.testing;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.testing.RawSocket;
import java.io.ByteArrayOutputStream;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;

/**
 * A {@link ScsiHost} over TCP, which checks that the target keeps to the digests and burst lengths that the login
 * negotiated. The test's thread owns it.
 */
public final class TcpScsiHost extends ScsiHost {
    public final RawSocket socket;
    private byte[] outgoing = new byte[0];

    TcpScsiHost(SteppedTarget target, InetSocketAddress remote) {
        super(target);
        socket = RawSocket.connect(remote, target::stepTarget);
    }

    @Override
    List<String> transportKeys() {
        return List.of("InitialR2T=No", "MaxRecvDataSegmentLength=262144");
    }

    private boolean negotiated(String pair) {
        return loginResponse != null
                && loginResponse.loginStatus() == 0
                && loginResponse.pairs().contains(pair);
    }

    private int negotiated(String key, int fallback) {
        return loginResponse.pairs().stream()
                .filter(pair -> pair.startsWith(key + "="))
                .mapToInt(pair -> Integer.parseInt(pair.substring(key.length() + 1)))
                .findFirst()
                .orElse(fallback);
    }

    public byte[] encode(IscsiPdu pdu) {
        byte[] header = pdu.header().array();
        byte[] data = Arrays.copyOf(pdu.data(), (pdu.data().length + 3) & -4);
        return RawSocket.join(
                header,
                negotiated("HeaderDigest=CRC32C") ? RawSocket.digest(header) : new byte[0],
                data,
                negotiated("DataDigest=CRC32C") && data.length > 0 ? RawSocket.digest(data) : new byte[0]);
    }

    @Override
    public void write(IscsiPdu pdu) {
        socket.write(encode(pdu));
    }

    @Override
    IscsiPdu read() {
        ByteBuffer header = readWithDigest(48, "HeaderDigest=CRC32C");
        int length = header.getInt(4);
        byte[] padded = length == 0
                ? new byte[0]
                : readWithDigest((length + 3) & -4, "DataDigest=CRC32C").array();
        assertThat(Arrays.copyOfRange(padded, length, padded.length)).isEqualTo(new byte[padded.length - length]);
        return new IscsiPdu(header, ByteBuffer.wrap(Arrays.copyOf(padded, length)));
    }

    private ByteBuffer readWithDigest(int length, String digest) {
        ByteBuffer bytes = socket.read(length);
        if (negotiated(digest)) {
            assertThat(socket.read(4).array()).as(digest).isEqualTo(RawSocket.digest(bytes.array()));
        }
        return bytes;
    }

    @Override
    public int start(IscsiPdu command, byte[] data) {
        outgoing = data;
        int first = Math.min(data.length, negotiated("FirstBurstLength", 8192));
        int immediate = negotiated("ImmediateData=No") ? 0 : first;
        boolean more = negotiated("InitialR2T=No") && immediate < first;
        command.header().put(1, (byte) (more ? command.u8(1) & 0x7F : command.u8(1)));
        int tag = send(command.withData(Arrays.copyOf(data, immediate)));
        if (more) {
            sendDataOut(tag, IscsiPdu.NO_TAG, immediate, first);
        }
        return tag;
    }

    /**
     * Sends a burst in Data-Out PDUs of odd sizes, so that they need padding and straddle the boundaries between the
     * target's buffers.
     */
    private void sendDataOut(int tag, int transferTag, int from, int to) {
        for (int at = from, dataSn = 0; at < to; dataSn++) {
            int end = Math.min(to, at + (dataSn == 0 ? 1001 : 100_002));
            write(dataOut(tag, transferTag, dataSn, at, Arrays.copyOfRange(outgoing, at, end), end == to));
            at = end;
        }
    }

    public static IscsiPdu dataOut(int tag, int transferTag, int dataSn, int offset, byte[] data, boolean last) {
        return IscsiPdu.of(0x05, last ? 0x80 : 0)
                .set(16, tag)
                .set(20, transferTag)
                .set(36, dataSn)
                .set(40, offset)
                .withData(data);
    }

    @Override
    public Result finish() {
        ByteArrayOutputStream incoming = new ByteArrayOutputStream();
        int inBurst = 0;
        for (int sequence = 0; sequence < 1 << 20; sequence++) {
            IscsiPdu pdu = next();
            if (pdu.opcode() == 0x21) {
                return resultOf(pdu, incoming.toByteArray());
            }
            assertThat(pdu.word(36)).as("DataSN or R2TSN").isEqualTo(sequence);
            inBurst += pdu.opcode() == 0x31 ? pdu.word(44) : pdu.data().length;
            assertThat(inBurst).isLessThanOrEqualTo(negotiated("MaxBurstLength", 262_144));
            inBurst = (pdu.u8(1) & 0x80) == 0 ? inBurst : 0;
            if (pdu.opcode() == 0x31) {
                sendDataOut(pdu.word(16), pdu.word(20), pdu.word(40), pdu.word(40) + pdu.word(44));
                continue;
            }
            assertThat(List.of(pdu.opcode(), pdu.word(40))).containsExactly(0x25, incoming.size());
            incoming.writeBytes(pdu.data());
            if ((pdu.u8(1) & 1) != 0) {
                return resultOf(pdu, incoming.toByteArray());
            }
        }
        throw new AssertionError("the command never ended");
    }

    @Override
    public void awaitEnd() {
        socket.awaitEnd();
    }

    @Override
    void disconnect() {
        socket.close();
    }
}
