package io.blockwire.target.testing;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.Resource;
import io.blockwire.fabric.testing.RawPdus;
import io.blockwire.fabric.testing.RawSocket;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;

/**
 * The host's side of an NVMe/TCP queue, which sends exactly the bytes that a test gives it. The test's thread owns it.
 */
public final class RawTcpQueue implements Resource {
    public static final byte[] NONE = {};

    public final RawSocket socket;
    public final RawPdus pdus;

    /** Opens the TCP connection, and sends nothing yet. */
    public RawTcpQueue(SteppedTarget target, InetSocketAddress address, RawPdus pdus) {
        this(target.target::step, address, pdus);
    }

    public RawTcpQueue(Runnable step, InetSocketAddress address, RawPdus pdus) {
        this.pdus = pdus;
        socket = RawSocket.connect(address, step);
    }

    /** Sends the ICReq, and checks the ICResp. */
    public RawTcpQueue initialise() {
        socket.write(RawPdus.initialisation(0, 0, pdus.alignment() / 4 - 1, pdus.digests(), 0));
        assertThat(socket.read(128).array()).isEqualTo(RawPdus.initialisation(1, 0, 0, pdus.digests(), 1 << 20));
        return this;
    }

    /** Sends a Connect that must succeed, and returns the controller id. */
    public int connect(Capsule connect, int cntlid, String subsystem) {
        Capsule.Response response =
                run(connect.withInCapsuleData(Capsule.connectData(cntlid, subsystem, Capsule.HOST)));
        assertThat(response.status()).isZero();
        return (int) response.result();
    }

    public byte[] encode(Capsule command) {
        byte[] bytes = command.toBytes();
        return pdus.pdu(4, 0, Arrays.copyOf(bytes, 64), Arrays.copyOfRange(bytes, 64, bytes.length));
    }

    public Capsule.Response run(Capsule command) {
        socket.write(encode(command));
        return response();
    }

    public Capsule.Response response() {
        RawPdus.Received pdu = pdus.read(socket);
        assertThat(pdu.type()).isEqualTo(5);
        return Capsule.Response.of(Arrays.copyOfRange(pdu.header().array(), 8, 24), 0);
    }

    /** Runs a command that must succeed, and returns its C2HData. */
    public RawPdus.Received reading(Capsule command, int length) {
        socket.write(encode(command.sgl(0x5A, 0, length)));
        RawPdus.Received data = pdus.read(socket);
        assertThat(List.of(
                        data.type(),
                        data.flags() & 0xC,
                        data.header().getInt(12),
                        data.header().getInt(16)))
                .containsExactly(7, 4, 0, length);
        assertThat(response().status()).isZero();
        return data;
    }

    /** Sends a write with command id 7, and returns the transfer tag of its R2T. */
    public int solicit(int length) {
        socket.write(encode(Capsule.write(0, length / 512).cid(7).sgl(0x5A, 0, length)));
        ByteBuffer r2t = pdus.read(socket).header();
        assertThat(List.of((int) r2t.get(0), (int) r2t.getChar(8), r2t.getInt(12), r2t.getInt(16)))
                .containsExactly(9, 7, 0, length);
        return r2t.getChar(10);
    }

    /** Checks that the target sends a C2HTermReq with this fatal error status and information, and then closes. */
    public void expectTermination(int status, int info) {
        RawPdus.Received pdu = pdus.read(socket);
        assertThat(List.of(
                        pdu.type(), (int) pdu.header().getChar(8), pdu.header().getInt(10)))
                .containsExactly(3, status, info);
        assertThat(pdu.data()).as("the header that it quotes").hasSizeBetween(8, 128);
        socket.awaitEnd();
    }

    @Override
    public void close() {
        socket.close();
    }
}
