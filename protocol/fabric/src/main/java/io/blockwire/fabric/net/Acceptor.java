package io.blockwire.fabric.net;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.Epoll;
import java.net.InetSocketAddress;
import java.util.function.Consumer;

/**
 * A listening TCP socket that accepts connections when its epoll instance reports them. If accepting fails, for example
 * because file descriptors have run out, the acceptor pauses until {@link #resume}, so that the thread does not spin on
 * the error. The thread that polls the epoll instance owns the acceptor.
 */
public final class Acceptor implements Resource {
    /** The most connections to accept for one epoll event, so that a burst cannot starve the thread's other work. */
    private static final int MAX_PER_CALL = 16;

    private final Epoll epoll;
    private final TcpSocket socket;
    private final InetSocketAddress address;
    private Consumer<TcpSocket> onAccept = TcpSocket::close;
    private Consumer<String> onError = _ -> {};
    private boolean watched;

    /** Binds and listens, but accepts no connection until {@link #start}. */
    public Acceptor(InetSocketAddress at, Epoll epoll) {
        this.epoll = epoll;
        socket = TcpSocket.listen(at);
        address = socket.localAddress();
    }

    /** Returns the bound address, with the port that the kernel chose if port 0 was requested. */
    public InetSocketAddress address() {
        return address;
    }

    /**
     * Starts accepting. {@code acceptHandler} gets each new socket, and {@code errorHandler} gets the reason whenever
     * an error makes the acceptor pause.
     */
    public void start(Consumer<TcpSocket> acceptHandler, Consumer<String> errorHandler) {
        onAccept = acceptHandler;
        onError = errorHandler;
        resume();
    }

    /** Starts accepting again after an error has paused the acceptor. Does nothing if the acceptor is not paused. */
    public void resume() {
        if (!watched) {
            watched = true;
            epoll.add(socket.fd(), this::accept);
        }
    }

    private void accept() {
        for (int i = 0; i < MAX_PER_CALL; i++) {
            TcpSocket accepted;
            try {
                accepted = socket.accept();
            } catch (FabricException e) {
                pause();
                onError.accept(e.getMessage() + "; check `ulimit -n`");
                return;
            }
            if (accepted == null) {
                return;
            }
            onAccept.accept(accepted);
        }
    }

    private void pause() {
        if (watched) {
            watched = false;
            epoll.remove(socket.fd());
        }
    }

    @Override
    public void close() {
        pause();
        socket.close();
    }
}
