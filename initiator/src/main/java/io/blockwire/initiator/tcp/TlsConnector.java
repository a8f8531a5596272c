package io.blockwire.initiator.tcp;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.linux.FdWaiter;
import io.blockwire.fabric.net.TcpSocket;
import io.blockwire.fabric.tls.TlsClientHandshake;
import io.blockwire.fabric.tls.TlsStream;
import io.blockwire.initiator.transport.ClockAndThreads;
import io.blockwire.wire.auth.TlsKey;
import io.blockwire.wire.auth.TlsPsk;
import io.blockwire.wire.text.InputException;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;

/**
 * Opens a host's TLS connections. The key file is read for each connection, so that a changed key takes effect.
 * Thread-safe.
 *
 * <p>Targets differ in the identity version and the derivation that they accept, and libssl can offer only one PSK in a
 * handshake. So each PSK of each key is tried on a connection of its own. The one that a target has accepted is tried
 * first from then on.
 */
public final class TlsConnector {
    private final Path keyFile;
    private final String hostNqn;
    private final ClockAndThreads clock;
    private final Map<InetSocketAddress, Choice> accepted = new ConcurrentHashMap<>();

    private record Choice(TlsKey key, TlsPsk.Derivation derivation) {
        static Choice of(TlsPsk psk) {
            return new Choice(psk.key(), psk.derivation());
        }
    }

    /** A socket and the TLS stream on it. The receiver closes both. */
    record Secured(TcpSocket socket, TlsStream stream) {}

    /** No handshake has succeeded, although the target accepts connections. */
    public static final class RefusedException extends FabricException {
        private static final long serialVersionUID = 1;

        RefusedException(String message) {
            super(message);
        }
    }

    public TlsConnector(Path keyFile, String hostNqn, ClockAndThreads clock) {
        this.keyFile = keyFile;
        this.hostNqn = hostNqn;
        this.clock = clock;
    }

    /** Completes a handshake on a socket from {@code connect}, by the time {@code deadlineNs}. */
    Secured open(Supplier<TcpSocket> connect, InetSocketAddress remote, String subsystem, long deadlineNs) {
        String firstCause = null;
        for (TlsPsk psk : psksFor(remote, subsystem)) {
            try (Closer undo = new Closer()) {
                TcpSocket socket = undo.add(connect.get());
                try {
                    TlsStream stream = handshake(socket, psk, deadlineNs);
                    accepted.put(remote, Choice.of(psk));
                    Closer _ = undo.transfer();
                    return new Secured(socket, stream);
                } catch (FabricException e) {
                    if (clock.nowNs() - deadlineNs > 0) {
                        throw e;
                    }
                    firstCause = firstCause == null ? e.getMessage() : firstCause;
                }
            }
        }
        throw new RefusedException("the TLS handshake failed (" + firstCause + "); check that the target has this TLS"
                + " key for host " + hostNqn + " and subsystem " + subsystem);
    }

    private List<TlsPsk> psksFor(InetSocketAddress remote, String subsystem) {
        Choice first = accepted.get(remote);
        try {
            return TlsKey.read(keyFile).stream()
                    .flatMap(key -> key.psksFor(hostNqn, subsystem).stream())
                    .sorted(Comparator.comparing((TlsPsk psk) -> !Choice.of(psk).equals(first))
                            .thenComparing(TlsPsk::derivation))
                    .toList();
        } catch (InputException e) {
            throw new RefusedException(String.valueOf(e.getMessage()));
        }
    }

    private TlsStream handshake(TcpSocket socket, TlsPsk psk, long deadlineNs) {
        FdWaiter readiness = new FdWaiter();
        try (TlsClientHandshake handshake = new TlsClientHandshake(socket, psk)) {
            while (clock.nowNs() - deadlineNs <= 0) {
                TlsStream stream = handshake.advance();
                if (stream != null) {
                    return stream;
                }
                readiness.await(socket.fd(), false, FdWaiter.NO_FD, clock.allowedWaitMs(100));
            }
        }
        throw new FabricException("the peer accepted the connection, but does not answer the TLS handshake");
    }
}
