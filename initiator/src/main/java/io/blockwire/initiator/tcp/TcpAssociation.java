package io.blockwire.initiator.tcp;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.fabric.linux.FdWaiter;
import io.blockwire.fabric.net.TcpSocket;
import io.blockwire.initiator.transport.Association;
import io.blockwire.initiator.transport.ClockAndThreads;
import io.blockwire.initiator.transport.QueueConnection;
import io.blockwire.wire.nvmetcp.Pdu;
import java.net.InetSocketAddress;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The NVMe/TCP association with one controller. It connects a socket for each queue, and is immutable. The sockets
 * share no state and each detects its own disconnect, so there are no events to dispatch.
 *
 * @param tls null for plain text
 */
public record TcpAssociation(
        InetSocketAddress remote,
        String subsystem,
        boolean headerDigest,
        boolean dataDigest,
        @Nullable TlsConnector tls,
        ClockAndThreads clock)
        implements Association {
    @Override
    public QueueConnection open(QueueConnection.Spec spec) {
        long deadlineNs = clock.nowNs() + TimeUnit.MILLISECONDS.toNanos(spec.timeoutMs());
        try (Closer undo = new Closer()) {
            TlsConnector.Secured secured =
                    tls == null ? null : tls.open(() -> connect(spec), remote, subsystem, deadlineNs);
            TcpQueueConnection connection = undo.add(new TcpQueueConnection(
                    undo.add(secured == null ? connect(spec) : secured.socket()),
                    secured == null ? null : undo.add(secured.stream()),
                    spec,
                    (headerDigest ? Pdu.HDGST : 0) | (dataDigest ? Pdu.DDGST : 0)));
            while (!initialise(connection)) {
                if (clock.nowNs() - deadlineNs > 0) {
                    throw new FabricException(
                            "the peer accepted the connection, but does not answer as an NVMe/TCP target");
                }
                connection.await(FdWaiter.NO_FD, clock.allowedWaitMs(100));
            }
            Closer _ = undo.transfer();
            return connection;
        }
    }

    private boolean initialise(TcpQueueConnection connection) {
        try {
            return connection.initialise();
        } catch (FabricException e) {
            throw tls == null && connection.wasEndedByPeer()
                    ? new FabricException(
                            e.getMessage() + "; if its listener requires TLS, give this host's TLS key file")
                    : e;
        }
    }

    private TcpSocket connect(QueueConnection.Spec spec) {
        TcpSocket socket = TcpSocket.connect(remote);
        boolean answered = new FdWaiter().await(socket.fd(), true, clock.allowedWaitMs(spec.timeoutMs()));
        int error = socket.error();
        if (!answered || error != 0) {
            socket.close();
            throw new FabricException(
                    (answered ? Errno.text(error) : "no answer") + "; check that a target listens there", error);
        }
        return socket;
    }

    @Override
    public void dispatchEvents() {}

    @Override
    public void close() {}
}
