package io.blockwire.fabric.soft;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.linux.Epoll;
import io.blockwire.fabric.linux.EventFd;

/**
 * Executes the WRs of the software provider's QPs as iWARP over TCP (RFC 5040, 5041 and 5044). Each QP has its own
 * {@link IwarpStream}, and the QP object is the lock for both. The work is done by the thread that posts to a QP, and
 * by the thread that polls the QP's CQ. Polling the CQ also polls the QP's socket.
 */
class IwarpFabric extends SoftFabric {

    /** The epoll instance that watches the sockets of one CQ's QPs. */
    record SocketEngine(Epoll epoll) implements ProgressEngine {
        @Override
        public void run() {
            epoll.poll(0);
        }

        @Override
        public int fd() {
            return epoll.fd();
        }

        @Override
        public void close() {
            epoll.close();
        }
    }

    @Override
    ProgressEngine openProgressEngine(EventFd notification) {
        Epoll epoll = new Epoll();
        epoll.add(notification.fd(), () -> {}); // no handler: the thread that polls the CQ clears the notification
        return new SocketEngine(epoll);
    }

    @Override
    Object lockOf(SoftQueuePair qp) {
        return qp;
    }

    @Override
    void ringDoorbell(SoftQueuePair qp) {
        requireNonNull(qp.stream()).transmit();
    }
}
