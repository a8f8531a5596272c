package io.blockwire.target.api;

import io.blockwire.fabric.Resource;
import io.blockwire.target.config.ApiToken;
import java.io.IOException;
import java.nio.channels.SocketChannel;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.SynchronousQueue;
import java.util.function.Function;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;

/**
 * Serves the API on connections that the daemon has accepted on its own socket. All of them are the owner's.
 * Thread-safe.
 */
public final class SocketApi implements Resource {
    /** Passes connections to Jetty, which takes none while it has its most connections. */
    private final BlockingQueue<SocketChannel> accepted = new SynchronousQueue<>();

    private final Server server;

    /** {@code api} gets the executor of the server's threads. */
    public SocketApi(Function<Executor, Api> api) {
        server = HttpServers.create(
                "bw-api", threads -> new ApiHandler(api.apply(threads), _ -> Optional.of(ApiToken.OWNER)));
        HttpServers.start(new ServerConnector(server, 1, 1, HttpServers.http()) {
            @Override
            public void open() {}

            @Override
            public void accept(int acceptor) throws IOException {
                try {
                    SocketChannel channel = accepted.take();
                    channel.configureBlocking(false);
                    getSelectorManager().accept(channel);
                } catch (InterruptedException e) {
                    // The server is stopping, which ends the loop that calls this method.
                }
            }
        });
    }

    /** Takes over a connection. It blocks while the server has its most connections. */
    public void serve(SocketChannel connection) throws InterruptedException {
        accepted.put(connection);
    }

    @Override
    public void close() {
        HttpServers.stop(server);
    }
}
