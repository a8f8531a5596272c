package io.blockwire.target.testing;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.linux.SocketAddresses;
import io.blockwire.fabric.rdma.CmEndpoint;
import io.blockwire.fabric.rdma.ConnectParameters;
import io.blockwire.fabric.testing.RdmaPeer;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.List;

/**
 * One channel of an SRP initiator, which sends exactly the IUs that a test gives it, and counts its credits. The test's
 * thread owns it.
 */
public final class SrpHost extends ScsiInitiator {
    private static final int RECEIVES = 160;
    private static final int RECEIVE_BYTES = 256;

    public final RdmaPeer peer;

    /** The private data of the target's acceptance or rejection. */
    public final ByteBuffer answer;

    public int credits;

    private final RdmaMessages messages;

    /** The tags use all 64 bits. */
    private long nextTag = 0x7000_0000_FFFF_FFF0L;

    /**
     * Sends a login to listener number {@code port}, and waits for the answer. Like Linux, it serves four RDMA Reads.
     */
    public SrpHost(SteppedTarget target, int port, ByteBuffer login) {
        super(target);
        InetSocketAddress remote =
                SocketAddresses.resolve(target.target.ports().get(port).address());
        messages = new RdmaMessages(
                target,
                remote,
                new ConnectParameters(MemorySegment.ofArray(login.array()), 0, 4, 7),
                RECEIVES,
                RECEIVE_BYTES);
        peer = messages.peer;
        MemorySegment data = peer.events.getFirst() instanceof CmEndpoint.Established established
                ? established.peer().privateData()
                : ((CmEndpoint.Closed) peer.events.getFirst()).privateData();
        answer = ByteBuffer.wrap(data.toArray(ValueLayout.JAVA_BYTE));
        credits = isAccepted() ? answer.getInt(4) : 0;
    }

    /** Logs in to the default export with immediate data, and clears LUN 0's first unit attention. */
    public static SrpHost loggedIn(SteppedTarget target, int port) {
        SrpHost host = new SrpHost(target, port, SrpIus.login("default", SrpIus.IMMEDIATE));
        assertThat(host.unitAttentions(0)).containsExactly(0x06_2900);
        return host;
    }

    public boolean isAccepted() {
        return answer.get(0) == (byte) 0xC0;
    }

    /** Checks that the login was rejected, and returns the reason. */
    public int rejection() {
        assertThat(answer.get(0)).isEqualTo((byte) 0xC2);
        return answer.getInt(4);
    }

    /** Sends a message unchanged. */
    public void write(byte[] message) {
        messages.write(message);
    }

    /** Spends a credit to send a request, and returns the new tag that it has given the request. */
    public long send(ByteBuffer request) {
        credits--;
        write(request.putLong(8, ++nextTag).array());
        return nextTag;
    }

    /** Returns the next IU from the target, and takes its credits. */
    public ByteBuffer next() {
        ByteBuffer iu = ByteBuffer.wrap(messages.read());
        credits += iu.getInt(4);
        return iu;
    }

    /** Returns whether the idle target has sent nothing that has not been read. */
    public boolean isSilent() {
        target.settle();
        return !messages.poll();
    }

    /** Returns the RSP_CODE of the next IU, which must answer a task management function. */
    public int nextResponseCode() {
        ByteBuffer response = next();
        assertThat(List.of(response.get(0) & 0xFF, (int) response.get(18), response.getInt(32), response.limit()))
                .containsExactly(0xC1, 1, 4, 40);
        return response.getInt(36);
    }

    /** Returns a descriptor of the host's memory. */
    public byte[] descriptor(int offset, int length) {
        return SrpIus.descriptor(peer.base + offset, peer.region.rkey(), length);
    }

    /** Sends a command, and returns its result. The data is the start of the host's memory, less any underflow. */
    public Result exchange(ByteBuffer command, int incoming) {
        long tag = send(command);
        ByteBuffer response = next();
        assertThat(List.of(response.get(0) & 0xFFL, response.getLong(8))).containsExactly(0xC1L, tag);
        int flags = response.get(18);
        assertThat(response.limit()).isEqualTo(36 + ((flags & 2) == 0 ? 0 : response.getInt(28)));
        int dataOut = (flags & 0x04) != 0 ? response.getInt(20) : (flags & 0x08) != 0 ? -response.getInt(20) : 0;
        int dataIn = (flags & 0x10) != 0 ? response.getInt(24) : (flags & 0x20) != 0 ? -response.getInt(24) : 0;
        return Result.of(
                response.get(19),
                dataOut + dataIn,
                peer.get(0, incoming + Math.min(0, dataIn)),
                response.slice(36, response.limit() - 36));
    }

    @Override
    public Result run(int lun, String cdb) {
        return exchange(SrpIus.command(lun, cdb, 0, new byte[0]), 0);
    }

    @Override
    public Result reading(int lun, String cdb, int expected) {
        peer.put(0, new byte[expected]);
        return exchange(SrpIus.command(lun, cdb, SrpIus.DIRECT_IN, descriptor(0, expected)), expected);
    }

    /** Sends the data as Linux does: with the command if that is allowed and it fits. */
    @Override
    public Result writing(int lun, String cdb, byte[] data) {
        peer.put(0, data);
        return exchange(
                (answer.get(26) & SrpIus.IMMEDIATE) != 0 && data.length <= 8192
                        ? SrpIus.immediate(lun, cdb, 68, data)
                        : SrpIus.command(lun, cdb, SrpIus.DIRECT_OUT, descriptor(0, data.length)),
                0);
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
