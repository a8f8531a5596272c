package io.blockwire.target.testing;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.rdma.ConnectParameters;
import io.blockwire.fabric.testing.RawSocket;
import io.blockwire.fabric.testing.RdmaPeer;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;

/**
 * A {@link ScsiHost} over iSER (RFC 7145). Like Linux's initiator, it accepts only small responses after the login. The
 * test's thread owns it.
 */
public final class IserHost extends ScsiHost {
    private static final int RECEIVES = 32;
    private static final int RECEIVE_BYTES = 76 + 8192;

    public final RdmaPeer peer;
    /** How many bytes of a write are sent as immediate data. */
    public int immediate = 8192;

    /**
     * Whether a write's advertised address is the start of the whole buffer. If false, it is the start of the part
     * after the immediate data.
     */
    public boolean keyCoversImmediate;

    private final RdmaMessages messages;
    private ByteBuffer iserHeader = ByteBuffer.allocate(28);

    private int incoming;
    private boolean loggedIn;

    IserHost(SteppedTarget target, InetSocketAddress remote) {
        super(target);
        messages = new RdmaMessages(
                target,
                remote,
                new ConnectParameters(MemorySegment.ofArray(IscsiPdu.hex("c0000000")), 0, 16, 6),
                RECEIVES,
                RECEIVE_BYTES);
        peer = messages.peer;
    }

    @Override
    List<String> transportKeys() {
        return List.of("RDMAExtensions=Yes", "InitialR2T=No", "TargetRecvDataSegmentLength=8192");
    }

    public void writeMessage(byte[] message) {
        messages.write(message);
    }

    public byte[] readMessage() {
        return messages.read();
    }

    @Override
    public void write(IscsiPdu pdu) {
        writeMessage(RawSocket.join(
                iserHeader.put(0, (byte) (iserHeader.get(0) | 0x10)).array(),
                pdu.header().array(),
                pdu.data()));
        iserHeader = ByteBuffer.allocate(28);
    }

    @Override
    IscsiPdu read() {
        byte[] message = readMessage();
        IscsiPdu pdu = new IscsiPdu(
                ByteBuffer.wrap(Arrays.copyOfRange(message, 28, 76)),
                ByteBuffer.wrap(Arrays.copyOfRange(message, 76, message.length)));
        assertThat(Arrays.copyOf(message, 28)).isEqualTo(Arrays.copyOf(new byte[] {0x10}, 28));
        assertThat(pdu.data()).hasSize(pdu.word(4)).hasSizeLessThanOrEqualTo(loggedIn ? 128 : 8192);
        loggedIn |= pdu.pairs().contains("RDMAExtensions=Yes");
        return pdu;
    }

    @Override
    public int start(IscsiPdu command, byte[] data) {
        int sent = Math.min(data.length, immediate);
        incoming = (command.u8(1) & 0x40) == 0 ? 0 : command.word(20);
        peer.put(0, data);
        if (incoming > 0) {
            peer.put(0, new byte[incoming]);
            iserHeader.put(0, (byte) 4).putInt(16, peer.region.rkey()).putLong(20, peer.base);
        } else if (sent < data.length) {
            iserHeader
                    .put(0, (byte) 8)
                    .putInt(4, peer.region.rkey())
                    .putLong(8, peer.base + (keyCoversImmediate ? 0 : sent));
        }
        return send(command.withData(Arrays.copyOf(data, sent)));
    }

    @Override
    public Result finish() {
        IscsiPdu pdu = next();
        assertThat(pdu.opcode()).isEqualTo(0x21);
        return resultOf(pdu, peer.get(0, incoming == 0 || (pdu.u8(1) & 2) == 0 ? incoming : incoming - pdu.word(44)));
    }

    @Override
    public void awaitEnd() {
        messages.awaitEnd();
    }

    @Override
    void disconnect() {
        messages.disconnect();
    }
}
