package io.blockwire.fabric.fuzz;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.net.TcpSocket;
import io.blockwire.fabric.testing.RdmaProviderFixture;
import io.blockwire.fabric.tls.TlsClientHandshake;
import io.blockwire.fabric.tls.TlsServerHandshake;
import io.blockwire.wire.auth.PskIdentity;
import io.blockwire.wire.auth.TlsKey;
import io.blockwire.wire.auth.TlsPsk;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.BiConsumer;

/**
 * The fuzz harness for the target's side of a TLS handshake. The first byte of an input selects its {@link Kind}, and
 * each step is one write of the host. The harness runs on one thread.
 */
public final class TlsFuzzer {
    private static final TlsKey KEY = TlsKey.parse("NVMeTLSkey-1:01:AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh+KfiaR:");
    private static final List<TlsPsk> PSKS = KEY.psksFor("nqn.host", "nqn.subsystem");

    private enum Kind {
        HANDSHAKE,
        EXTENSION
    }

    private TlsFuzzer() {}

    public static void fuzzerTestOneInput(byte[] data) {
        FuzzMonitor.run(data, steps -> {
            switch (steps.getFirst().oneOf(Kind.values())) {
                case HANDSHAKE -> withSockets((peer, socket) -> handshake(steps, peer, socket));
                case EXTENSION ->
                    PskIdentity.offeredIn(steps.getFirst().rest())
                            .forEach(identity -> assertThat(PskIdentity.parse(identity.bytes()))
                                    .contains(identity));
            }
        });
    }

    private static void withSockets(BiConsumer<FuzzSocket, TcpSocket> test) {
        try (ServerSocketChannel server = ServerSocketChannel.open().bind(new InetSocketAddress("127.0.0.1", 0));
                TcpSocket socket = TcpSocket.connect((InetSocketAddress) server.getLocalAddress());
                FuzzSocket peer = new FuzzSocket(server.accept())) {
            test.accept(peer, socket);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** No input can complete a handshake, because the host's Finished depends on the target's random number. */
    private static void handshake(List<FuzzStep> steps, FuzzSocket peer, TcpSocket socket) {
        try (TlsServerHandshake handshake = new TlsServerHandshake(socket)) {
            for (FuzzStep step : steps) {
                peer.write(step.rest(), () -> {});
                TlsServerHandshake.Progress progress = handshake.advance();
                if (progress == TlsServerHandshake.Progress.NEEDS_PSKS) {
                    handshake.use(
                            handshake.offered().stream()
                                    .flatMap(each -> KEY.psksFor(each).stream())
                                    .toList(),
                            "no key");
                    progress = handshake.advance();
                }
                assertThat(progress).isEqualTo(TlsServerHandshake.Progress.NEEDS_INPUT);
            }
        } catch (FabricException e) {
            assertThat(e.getMessage()).isNotBlank();
        }
    }

    public static List<byte[]> seeds() {
        List<byte[]> seeds = new ArrayList<>();
        for (TlsPsk psk : PSKS) {
            int length = psk.identity().bytes().length;
            seeds.add(FuzzStep.of(
                    Kind.EXTENSION, 0, length + 6, 0, length, psk.identity().bytes(), 0, 0, 0, 0));
            withSockets((peer, socket) -> {
                try (TlsClientHandshake client = new TlsClientHandshake(socket, psk)) {
                    assertThat(client.advance()).isNull();
                    RdmaProviderFixture.until(peer::read, () -> {});
                    byte[] clientHello = Arrays.copyOf(peer.in.array(), peer.in.limit());
                    seeds.add(FuzzStep.join(FuzzStep.of(Kind.HANDSHAKE, clientHello), FuzzStep.hex("140303000101")));
                }
            });
        }
        return seeds;
    }
}
