package io.blockwire.initiator.tcp;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.fabric.linux.Readiness;
import io.blockwire.fabric.net.TcpSocket;
import io.blockwire.initiator.link.Association;
import io.blockwire.initiator.link.Link;
import io.blockwire.initiator.link.Timing;
import io.blockwire.wire.nvmetcp.Pdu;
import java.net.InetSocketAddress;
import java.util.concurrent.TimeUnit;

/** One controller's sockets. They share nothing, and each notices its own end. */
public record TcpAssociation(InetSocketAddress remote, boolean headerDigest, boolean dataDigest, Timing timing)
        implements Association {
    @Override
    public Link open(Link.Spec spec) {
        try (Closer undo = new Closer()) {
            TcpSocket socket = undo.add(TcpSocket.connect(remote));
            long start = timing.nowNs();
            long timeoutNs = TimeUnit.MILLISECONDS.toNanos(spec.timeoutMs());
            boolean answered = new Readiness().await(socket.fd(), true, timing.patience(spec.timeoutMs()));
            int error = socket.error();
            if (!answered || error != 0) {
                throw new FabricException(
                        (answered ? Errno.text(error) : "no answer") + "; check that a target listens there", error);
            }
            TcpLink link =
                    undo.add(new TcpLink(socket, spec, (headerDigest ? Pdu.HDGST : 0) | (dataDigest ? Pdu.DDGST : 0)));
            while (!link.initialise()) {
                if (timing.nowNs() - start > timeoutNs) {
                    throw new FabricException("what listens there does not answer as an NVMe/TCP target");
                }
                link.await(Readiness.NO_FD, timing.patience(100));
            }
            Closer _ = undo.transfer();
            return link;
        }
    }

    @Override
    public void dispatchEvents() {}

    @Override
    public void close() {}
}
