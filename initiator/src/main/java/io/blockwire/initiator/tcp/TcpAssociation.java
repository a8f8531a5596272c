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

/**
 * The NVMe/TCP association with one controller. It connects a socket for each queue, and is immutable. The sockets
 * share no state and each detects its own disconnect, so there are no events to dispatch.
 */
public record TcpAssociation(InetSocketAddress remote, boolean headerDigest, boolean dataDigest, ClockAndThreads clock)
        implements Association {
    @Override
    public QueueConnection open(QueueConnection.Spec spec) {
        try (Closer undo = new Closer()) {
            TcpSocket socket = undo.add(TcpSocket.connect(remote));
            long start = clock.nowNs();
            long timeoutNs = TimeUnit.MILLISECONDS.toNanos(spec.timeoutMs());
            boolean answered = new FdWaiter().await(socket.fd(), true, clock.allowedWaitMs(spec.timeoutMs()));
            int error = socket.error();
            if (!answered || error != 0) {
                throw new FabricException(
                        (answered ? Errno.text(error) : "no answer") + "; check that a target listens there", error);
            }
            TcpQueueConnection connection = undo.add(new TcpQueueConnection(
                    socket, spec, (headerDigest ? Pdu.HDGST : 0) | (dataDigest ? Pdu.DDGST : 0)));
            while (!connection.initialise()) {
                if (clock.nowNs() - start > timeoutNs) {
                    throw new FabricException(
                            "the peer accepted the connection, but does not answer as an NVMe/TCP target");
                }
                connection.await(FdWaiter.NO_FD, clock.allowedWaitMs(100));
            }
            Closer _ = undo.transfer();
            return connection;
        }
    }

    @Override
    public void dispatchEvents() {}

    @Override
    public void close() {}
}
