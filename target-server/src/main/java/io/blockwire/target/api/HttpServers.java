package io.blockwire.target.api;

import io.blockwire.target.config.Limits;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import io.blockwire.wire.text.SafeText;
import java.util.concurrent.Executor;
import java.util.function.Function;
import org.eclipse.jetty.http.HttpStatus;
import org.eclipse.jetty.http.UriCompliance;
import org.eclipse.jetty.server.Handler;
import org.eclipse.jetty.server.HttpConfiguration;
import org.eclipse.jetty.server.HttpConnectionFactory;
import org.eclipse.jetty.server.NetworkConnectionLimit;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.util.thread.QueuedThreadPool;
import org.eclipse.jetty.util.thread.ScheduledExecutorScheduler;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The Jetty settings that the API's two servers share. Each has threads of its own, so that the network cannot keep the
 * owner from the daemon's socket. Stateless.
 */
final class HttpServers {
    /** The most threads of one server. */
    static final int THREADS = 64;

    private static final Logger LOG = LoggerFactory.getLogger(HttpServers.class);
    private static final int MIN_THREADS = 4;
    private static final long IDLE_TIMEOUT_MS = 30_000;

    private HttpServers() {}

    /** Creates a server without connectors. Its threads are named after {@code name}. */
    static Server create(String name, Function<Executor, Handler> handler) {
        QueuedThreadPool threads = new QueuedThreadPool(THREADS, MIN_THREADS);
        threads.setName(name);
        threads.setDaemon(true);
        threads.setStopTimeout(0);
        Server server = new Server(threads, new ScheduledExecutorScheduler(name + "-timer", true), null);
        server.setHandler(handler.apply(threads));
        // Jetty's own errors, such as for a malformed request, get the API's form too.
        server.setErrorHandler((_, response, callback) -> {
            int status = response.getStatus();
            ApiHandler.sendJson(
                    Reply.error(
                            status,
                            status == HttpStatus.INTERNAL_SERVER_ERROR_500
                                    ? Views.nameOf(ErrorCode.SYSTEM)
                                    : Views.BAD_REQUEST,
                            HttpStatus.getMessage(status)),
                    response,
                    callback);
            return true;
        });
        return server;
    }

    static HttpConnectionFactory http() {
        HttpConfiguration configuration = new HttpConfiguration();
        configuration.setSendServerVersion(false);
        // A configured volume's name has a slash. No path is ever mapped to a file, so that is not ambiguous here.
        configuration.setUriCompliance(
                UriCompliance.DEFAULT.with("blockwire", UriCompliance.Violation.AMBIGUOUS_PATH_SEPARATOR));
        return new HttpConnectionFactory(configuration);
    }

    /** Adds a connector to its server, and starts the server. */
    static void start(ServerConnector connector) {
        Server server = connector.getServer();
        connector.setIdleTimeout(IDLE_TIMEOUT_MS);
        server.addConnector(connector);
        server.addBean(new NetworkConnectionLimit(Limits.API_CONNECTIONS, connector));
        try {
            server.start();
        } catch (Exception e) {
            stop(server);
            throw new TargetException(ErrorCode.SYSTEM, "cannot start the API: " + SafeText.printable(e.getMessage()));
        }
    }

    static void stop(Server server) {
        try {
            server.stop();
        } catch (Exception e) {
            LOG.warn("cannot stop the API: {}", SafeText.printable(e.getMessage()));
        }
    }
}
