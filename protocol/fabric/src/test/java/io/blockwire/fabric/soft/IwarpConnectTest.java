package io.blockwire.fabric.soft;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.bindings.libc.libc_h;
import io.blockwire.fabric.Closer;
import io.blockwire.fabric.rdma.CmEndpoint;
import io.blockwire.fabric.rdma.ConnectParameters;
import io.blockwire.fabric.rdma.ConnectionManager;
import io.blockwire.fabric.rdma.PathSettings;
import io.blockwire.fabric.rdma.SendQueueShape;
import io.blockwire.fabric.testing.RawFpdus;
import io.blockwire.fabric.testing.RawSocket;
import io.blockwire.fabric.testing.RdmaPeer;
import io.blockwire.fabric.testing.RdmaProviderFixture;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Tests how the soft provider opens an iWARP connection, against a raw TCP listener. */
class IwarpConnectTest {
    private static final HexFormat HEX = HexFormat.of();
    private static final InetSocketAddress ANY_PORT = new InetSocketAddress("127.0.0.1", 0);
    private static final ConnectParameters PARAMETERS =
            new ConnectParameters(MemorySegment.ofArray(new byte[] {9}), 1, 2, 0);

    @AutoClose
    private final Closer resources = new Closer();

    private final ConnectionManager manager;
    private RdmaPeer peer;
    private RawSocket raw;

    IwarpConnectTest() {
        SoftTestProvider provider = SoftTestProvider.iwarp(System::nanoTime);
        resources.defer(() -> RdmaProviderFixture.closeAndCheckLeaks(provider));
        manager = resources.add(provider.openManager(PathSettings.DEFAULT.withTos(104)));
    }

    private void step() {
        manager.dispatch();
        peer.poll();
    }

    private void connect(InetSocketAddress address) {
        peer = resources.add(new RdmaPeer(RdmaPeer.resolve(manager, address), new SendQueueShape(16, 4, 0), 4, true));
        peer.endpoint.connect(PARAMETERS);
    }

    /** Checks the provider's MPA Request, and answers it with these IRD and ORD fields. */
    private void replyWith(String depths) throws IOException {
        try (ServerSocketChannel listener = ServerSocketChannel.open().bind(ANY_PORT)) {
            connect((InetSocketAddress) listener.getLocalAddress());
            raw = resources.add(new RawSocket(listener.accept(), this::step));
        }
        assertThat(raw.read(16).array()).asString().isEqualTo("MPA ID Req Frame");
        assertThat(HEX.formatHex(raw.read(9).array()))
                .as("revision 2, peer-to-peer, with a Write or a Read as the RTR message")
                .isEqualTo("50020005" + "8002" + "c001" + "09");
        raw.write("MPA ID Rep Frame".getBytes(StandardCharsets.US_ASCII), HEX.parseHex("50020004" + depths));
        RdmaProviderFixture.until(() -> !peer.events.isEmpty(), this::step);
    }

    private void assertThatASendIsNext() {
        peer.put(0, new byte[] {7});
        peer.sends.startSend();
        peer.add(0, 1);
        peer.sends.flush();
        assertThat(RawFpdus.read(raw).array()).isEqualTo(RawFpdus.send(1, new byte[] {7}));
    }

    @Test
    void aPeerThatChoosesAWriteGetsAnEmptyWriteFirst() throws IOException {
        replyWith("8001" + "8002");
        assertThat(RawFpdus.read(raw).array()).isEqualTo(RawFpdus.tagged(0, true, 1, 0, new byte[0]));
        assertThatASendIsNext();
    }

    @Test
    void aPeerThatChoosesAReadGetsAnEmptyReadFirstAndLaterReadsWork() throws IOException {
        replyWith("8001" + "4002");
        ByteBuffer rtr = RawFpdus.read(raw);
        assertThat(List.of(rtr.get(1) & 0xF, rtr.getInt(10), rtr.getInt(30)))
                .as("a Read Request, its message number and its length")
                .containsExactly(1, 1, 0);
        assertThatASendIsNext();
        peer.sends.startRdma(true, 0x5000, 0xABCD);
        peer.add(100, 2);
        peer.sends.flush();
        raw.write(RawFpdus.frame(RawFpdus.tagged(2, true, rtr.getInt(18), 0, new byte[0])));

        ByteBuffer request = RawFpdus.read(raw);
        assertThat(request.getInt(10)).as("the message number").isEqualTo(2);
        raw.write(RawFpdus.frame(RawFpdus.tagged(2, true, request.getInt(18), 0, new byte[] {4, 5})));
        RdmaProviderFixture.until(() -> peer.sends.inFlight() == 0, this::step);
        assertThat(peer.get(100, 2)).containsExactly(4, 5);
    }

    @Test
    void aPeerWithoutThePeerToPeerModelGetsNoRtrMessage() throws IOException {
        replyWith("0001" + "0002");
        assertThatASendIsNext();
    }

    @Test
    void aPeerThatDemandsASendAsTheRtrMessageIsRefused() throws IOException {
        replyWith("c001" + "0002");
        assertThat(((CmEndpoint.Closed) peer.events.getFirst()).reason()).contains("Ready to Receive");
    }

    @Test
    void bothEndsSendWithTheirManagersTypeOfService() {
        List<CmEndpoint> requests = new ArrayList<>();
        connect(resources
                .add(manager.listen(ANY_PORT, (endpoint, _) -> requests.add(resources.add(endpoint))))
                .address());
        RdmaProviderFixture.until(() -> !requests.isEmpty(), this::step);
        assertThat(List.of(peer.endpoint, requests.getFirst()))
                .map(IwarpConnectTest::tosOf)
                .containsExactly(104, 104);
    }

    private static int tosOf(CmEndpoint endpoint) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment tos = arena.allocate(ValueLayout.JAVA_INT);
            int fd = ((IwarpCmEndpoint) endpoint).socket().fd();
            MemorySegment length = arena.allocateFrom(ValueLayout.JAVA_INT, Integer.BYTES);
            assertThat(libc_h.getsockopt(fd, libc_h.IPPROTO_IP(), libc_h.IP_TOS(), tos, length))
                    .isZero();
            return tos.get(ValueLayout.JAVA_INT, 0);
        }
    }
}
