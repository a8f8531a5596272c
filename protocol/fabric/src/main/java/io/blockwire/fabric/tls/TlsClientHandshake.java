package io.blockwire.fabric.tls;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.net.TcpSocket;
import io.blockwire.wire.auth.TlsPsk;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import org.jspecify.annotations.Nullable;

/** The host's side of one TLS handshake, which offers one PSK. It never blocks. The thread that creates it owns it. */
public final class TlsClientHandshake implements Libssl.PskSource, Resource {
    private final TcpSocket socket;
    private final TlsPsk psk;
    private final SslConnection ssl;
    private final Arena arena = Arena.ofConfined();
    private final MemorySegment identity;
    private boolean complete;

    /** The socket must be connected, and remains the caller's to close. */
    public TlsClientHandshake(TcpSocket socket, TlsPsk psk) {
        TlsLibrary.load();
        this.socket = socket;
        this.psk = psk;
        ssl = new SslConnection(socket, false);
        ssl.restrictTo(psk.identity().suite());
        identity = arena.allocateFrom(ValueLayout.JAVA_BYTE, psk.identity().bytes());
    }

    @Override
    public TlsPsk psk() {
        return psk;
    }

    MemorySegment identity() {
        return identity;
    }

    /**
     * Takes the input that has arrived, and answers it. Returns the stream, which the caller closes, once the handshake
     * is complete. Returns null if the caller must wait for the socket to become readable, and call again.
     *
     * @throws FabricException if the handshake has failed
     */
    public @Nullable TlsStream advance() {
        long length = ssl.receive();
        if (length < 0) {
            throw new FabricException(socket.failureText(length));
        }
        boolean done = ssl.handshake(this);
        String failure = (done ? ssl.hasUsedPsk() : ssl.wantsInput()) ? null : Libssl.reasonText(Libssl.takeError());
        long sent = ssl.send();
        if (failure != null || sent <= 0) {
            throw new FabricException(failure != null ? failure : "the peer does not take the handshake");
        } else if (!done) {
            return null;
        }
        TlsStream stream = new TlsStream(socket, ssl, psk);
        complete = true;
        return stream;
    }

    @Override
    public void close() {
        arena.close();
        if (!complete) {
            ssl.close();
        }
    }
}
