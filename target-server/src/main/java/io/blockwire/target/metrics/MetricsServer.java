package io.blockwire.target.metrics;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.fabric.linux.SocketAddresses;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import io.blockwire.target.telemetry.CounterTableSnapshot;
import io.blockwire.wire.text.Address;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.SafeText;
import io.prometheus.metrics.expositionformats.PrometheusTextFormatWriter;
import java.io.IOException;
import java.net.HttpURLConnection;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The HTTP server for {@code /metrics} and {@code /metrics/compact}. It limits its connections, and the time of each
 * request, so that clients cannot hold many threads, or any thread for long. It is thread-safe, and handles requests on
 * its own threads.
 */
public final class MetricsServer implements Resource {
    public static final int MAX_CONNECTIONS = 64;

    private static final Logger LOG = LoggerFactory.getLogger(MetricsServer.class);
    private static final long RETRY_NS = TimeUnit.SECONDS.toNanos(3);
    private static final int BACKLOG = 16;
    private static final Map<String, Metrics.Form> ROUTES =
            Map.of("/metrics", Metrics.Form.FULL, "/metrics/compact", Metrics.Form.COMPACT);

    static {
        System.setProperty("jdk.httpserver.maxConnections", Integer.toString(MAX_CONNECTIONS));
        System.setProperty("sun.net.httpserver.maxReqTime", "5");
        System.setProperty("sun.net.httpserver.maxRspTime", "30");
        System.setProperty("sun.net.httpserver.maxReqHeaderSize", "16384");
    }

    private final InetSocketAddress address;
    private final ExecutorService threads = Executors.newCachedThreadPool(
            Thread.ofPlatform().name("bw-metrics-", 0).daemon().factory());
    private final PrometheusTextFormatWriter writer = PrometheusTextFormatWriter.create();
    private final Supplier<CounterTableSnapshot> counters;

    /**
     * Allows two responses at a time. A response for thousands of volumes is large, and its client may never read it.
     */
    private final Semaphore responsePermits = new Semaphore(2);

    private @Nullable HttpServer server;
    private boolean closed;

    /**
     * Starts the server. If the address cannot be bound, the constructor throws, unless {@code retryBind} is set. In
     * that case the server tries again every 3 s.
     */
    public MetricsServer(InetSocketAddress address, Supplier<CounterTableSnapshot> counters, boolean retryBind) {
        this.address = address;
        this.counters = counters;
        listen().ifPresent(why -> {
            if (!retryBind) {
                throw new TargetException(codeOf(why), why + "; give --metrics another address");
            }
            LOG.warn("{}; trying again every 3 s", why);
            threads.execute(() -> {
                do {
                    LockSupport.parkNanos(RETRY_NS);
                } while (listen().isPresent());
            });
        });
    }

    /** Classifies a failure to bind by its message, because the JDK does not expose the errno. */
    private static ErrorCode codeOf(String failure) {
        if (failure.contains(Errno.text(Errno.EADDRINUSE))) {
            return ErrorCode.IN_USE;
        } else if (failure.contains(Errno.text(Errno.EADDRNOTAVAIL))) {
            return ErrorCode.NOT_FOUND;
        }
        return failure.contains(Errno.text(Errno.EACCES)) ? ErrorCode.NOT_PERMITTED : ErrorCode.SYSTEM;
    }

    /** Binds and starts the server, unless it is closed. Returns the error if that fails. */
    private synchronized Optional<String> listen() {
        try {
            if (!closed) {
                server = HttpServer.create(address, BACKLOG, "/", this::handle);
                server.setExecutor(threads);
                server.start();
            }
            return Optional.empty();
        } catch (IOException e) {
            return Optional.of("cannot serve metrics at " + url() + " (" + e.getMessage() + ")");
        }
    }

    /** Parses and resolves {@code HOST:PORT}. An IPv6 address stands in brackets. */
    public static InetSocketAddress parseAddress(String text) {
        if (!text.strip().matches("[^/]+:\\d+")) {
            throw new InputException(SafeText.quoted(text) + " is not HOST:PORT, such as 127.0.0.1:9420");
        }
        return SocketAddresses.resolve(Address.parse("nvme+tcp://" + text.strip()));
    }

    public synchronized String url() {
        return "http://"
                + SocketAddresses.numeric(Address.Scheme.NVME_TCP, server == null ? address : server.getAddress())
                        .authority()
                + "/metrics";
    }

    private void handle(HttpExchange exchange) throws IOException {
        try (exchange) {
            Metrics.Form form =
                    ROUTES.get(String.valueOf(exchange.getRequestURI().getPath()));
            if (form == null) {
                exchange.sendResponseHeaders(HttpURLConnection.HTTP_NOT_FOUND, -1);
            } else if (!exchange.getRequestMethod().equals("GET")) {
                exchange.sendResponseHeaders(HttpURLConnection.HTTP_BAD_METHOD, -1);
            } else {
                exchange.getResponseHeaders().set("Content-Type", writer.getContentType());
                send(exchange, form);
            }
        }
    }

    /** Sends the metrics, or status 503 if too many responses are in progress. */
    private void send(HttpExchange exchange, Metrics.Form form) throws IOException {
        if (!responsePermits.tryAcquire()) {
            exchange.sendResponseHeaders(HttpURLConnection.HTTP_UNAVAILABLE, -1);
            return;
        }
        try {
            exchange.sendResponseHeaders(HttpURLConnection.HTTP_OK, 0);
            writer.write(exchange.getResponseBody(), Metrics.of(snapshot(), Path.of("/sys/class/infiniband"), form));
        } finally {
            responsePermits.release();
        }
    }

    /**
     * Copies the counters. It holds the lock, because the counters' memory may be freed as soon as the server is
     * closed.
     */
    private synchronized CounterTableSnapshot snapshot() throws IOException {
        if (closed) {
            throw new IOException("closed");
        }
        return counters.get();
    }

    @Override
    public void close() {
        HttpServer last;
        synchronized (this) {
            closed = true;
            last = server;
        }
        if (last != null) {
            last.stop(0);
        }
        threads.shutdown();
    }
}
