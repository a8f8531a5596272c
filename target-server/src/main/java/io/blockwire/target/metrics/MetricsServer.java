package io.blockwire.target.metrics;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.SocketAddresses;
import io.blockwire.target.telemetry.Snapshot;
import io.blockwire.wire.text.Address;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.Text;
import io.prometheus.metrics.expositionformats.PrometheusTextFormatWriter;
import java.io.IOException;
import java.net.HttpURLConnection;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.function.Supplier;

/** Serves {@code /metrics}. No client can take more than a few threads, or those for long. */
public final class MetricsServer implements Resource {
    private static final int BACKLOG = 16;

    static {
        System.setProperty("jdk.httpserver.maxConnections", "64");
        System.setProperty("sun.net.httpserver.maxReqTime", "5");
        System.setProperty("sun.net.httpserver.maxRspTime", "30");
        System.setProperty("sun.net.httpserver.maxReqHeaderSize", "16384");
    }

    private final HttpServer server;
    private final ExecutorService threads = Executors.newCachedThreadPool(
            Thread.ofPlatform().name("bw-metrics-", 0).daemon().factory());
    private final PrometheusTextFormatWriter writer = PrometheusTextFormatWriter.create();
    private final Supplier<Snapshot> counters;

    private final Semaphore pages = new Semaphore(2);

    public MetricsServer(InetSocketAddress address, Supplier<Snapshot> counters) {
        this.counters = counters;
        try {
            server = HttpServer.create(address, BACKLOG, "/", this::answer);
        } catch (IOException e) {
            throw new FabricException("cannot serve metrics at " + Text.printable(address.getHostString()) + ":"
                    + address.getPort() + " (" + e.getMessage() + "); give --metrics another address");
        }
        server.setExecutor(threads);
        server.start();
    }

    /** {@code HOST:PORT}, with IPv6 in brackets. */
    public static InetSocketAddress parseAddress(String text) {
        if (!text.strip().matches("[^/]+:\\d+")) {
            throw new InputException(Text.quoted(text) + " is not HOST:PORT, such as 127.0.0.1:9420");
        }
        return SocketAddresses.resolve(Address.parse("nvme+tcp://" + text.strip()));
    }

    public String url() {
        return "http://"
                + SocketAddresses.numeric(Address.Scheme.NVME_TCP, server.getAddress())
                        .authority() + "/metrics";
    }

    private void answer(HttpExchange exchange) throws IOException {
        try (exchange) {
            if (!"/metrics".equals(exchange.getRequestURI().getPath())) {
                exchange.sendResponseHeaders(HttpURLConnection.HTTP_NOT_FOUND, -1);
            } else if (!exchange.getRequestMethod().equals("GET")) {
                exchange.sendResponseHeaders(HttpURLConnection.HTTP_BAD_METHOD, -1);
            } else {
                exchange.getResponseHeaders().set("Content-Type", writer.getContentType());
                send(exchange);
            }
        }
    }

    /** Two are made at a time at most: a page of thousands of volumes is large, and a client may never read it. */
    private void send(HttpExchange exchange) throws IOException {
        if (!pages.tryAcquire()) {
            exchange.sendResponseHeaders(HttpURLConnection.HTTP_UNAVAILABLE, -1);
            return;
        }
        try {
            exchange.sendResponseHeaders(HttpURLConnection.HTTP_OK, 0);
            writer.write(exchange.getResponseBody(), Metrics.of(counters.get(), Path.of("/sys/class/infiniband")));
        } finally {
            pages.release();
        }
    }

    @Override
    public void close() {
        server.stop(0);
        threads.shutdown();
    }
}
