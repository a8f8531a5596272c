package io.blockwire.target.daemon;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.Platform;
import io.blockwire.fabric.linux.ShortSocketPath;
import io.blockwire.target.api.Api;
import io.blockwire.target.api.SocketApi;
import io.blockwire.target.state.StateDirectory;
import io.blockwire.wire.text.SafeText;
import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.nio.file.attribute.UserPrincipal;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;
import jdk.net.ExtendedSocketOptions;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The Unix domain socket in the state folder on which a daemon serves its API, to its own user and root only. The HTTP
 * server starts with the first connection, so a daemon that is never asked spends no time or memory on it. Thread-safe:
 * it accepts on a thread of its own, named {@code bw-control}.
 */
final class ControlSocket implements Resource {
    private static final Logger LOG = LoggerFactory.getLogger(ControlSocket.class);

    /** The connections that may wait to be accepted. */
    private static final int BACKLOG = 1024;

    private final Path path;
    private final UserPrincipal owner;
    private volatile ServerSocketChannel server;
    private volatile @Nullable SocketApi api;

    /** Binds the socket. The caller must hold the state folder's lock. Connections wait until {@link #start}. */
    ControlSocket(StateDirectory state) throws IOException {
        path = state.controlSocket();
        Files.deleteIfExists(path);
        server = bind(path);
        owner = Files.getOwner(path);
    }

    private static ServerSocketChannel bind(Path path) throws IOException {
        ServerSocketChannel server = ServerSocketChannel.open(StandardProtocolFamily.UNIX);
        try (ShortSocketPath name = new ShortSocketPath(path)) {
            server.bind(UnixDomainSocketAddress.of(name.path()), BACKLOG);
            Files.setPosixFilePermissions(path, PosixFilePermissions.fromString("rw-------"));
            return server;
        } catch (IOException e) {
            server.close();
            throw e;
        }
    }

    /** Binds the socket again if its file has been deleted. */
    synchronized void repair() {
        try {
            if (server.isOpen() && Files.notExists(path)) {
                ServerSocketChannel old = server;
                server = bind(path);
                old.close();
            }
        } catch (IOException e) {
            // The daemon calls this method again in a second.
        }
    }

    /** {@code routes} gets the executor of the HTTP server's threads. */
    void start(Function<Executor, Api> routes) {
        Thread.ofPlatform().name("bw-control").daemon().start(() -> {
            while (server.isOpen()) {
                try {
                    serve(server.accept(), routes);
                } catch (IOException | InterruptedException e) {
                    LockSupport.parkNanos(TimeUnit.SECONDS.toNanos(1)); // the socket is closed, or descriptors ran out
                }
            }
        });
    }

    private void serve(SocketChannel client, Function<Executor, Api> routes) throws IOException, InterruptedException {
        boolean handedOver = false;
        try {
            UserPrincipal user =
                    client.getOption(ExtendedSocketOptions.SO_PEERCRED).user();
            if (user.equals(owner) || user.getName().equals("root")) {
                SocketApi started = api != null ? api : new SocketApi(routes);
                api = started;
                started.serve(client);
                handedOver = true;
            } else {
                LOG.warn("refused a control request from user {}", SafeText.printable(user.getName()));
            }
        } catch (FabricException e) {
            LOG.error("{}", e.getMessage());
        } finally {
            if (!handedOver) {
                client.close();
            }
        }
    }

    @Override
    public synchronized void close() {
        try (SocketApi _ = api) {
            server.close();
            Files.deleteIfExists(path);
        } catch (IOException e) {
            LOG.warn("cannot remove {}: {}", SafeText.quoted(path.toString()), Platform.reason(e));
        }
    }
}
