package io.blockwire.tools.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.blockwire.fabric.Closer;
import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.Platform;
import io.blockwire.fabric.linux.ShortSocketPath;
import io.blockwire.target.config.ApiConfig;
import io.blockwire.target.config.ApiToken;
import io.blockwire.target.config.Limits;
import io.blockwire.target.config.PemFiles;
import io.blockwire.target.state.StateDirectory;
import io.blockwire.wire.text.SafeText;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.net.URLEncoder;
import java.nio.channels.ClosedChannelException;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.eclipse.jetty.client.HttpClient;
import org.eclipse.jetty.client.InputStreamResponseListener;
import org.eclipse.jetty.client.Request;
import org.eclipse.jetty.client.Response;
import org.eclipse.jetty.client.StringRequestContent;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.http.HttpStatus;
import org.eclipse.jetty.io.Transport;
import org.eclipse.jetty.util.component.LifeCycle;
import org.eclipse.jetty.util.ssl.SslContextFactory;
import org.eclipse.jetty.util.thread.QueuedThreadPool;
import org.eclipse.jetty.util.thread.ScheduledExecutorScheduler;
import org.jspecify.annotations.Nullable;

/**
 * A connection to one daemon's API. Paths are relative to {@code /v1/}. Each call blocks, and throws an {@link
 * ApiFailure} for an error response. Thread-safe.
 */
public final class ApiClient implements Resource {
    private static final ObjectMapper MAPPER = new ObjectMapper();

    /** How many times a request is sent, a second apart, while the daemon answers that there are too many. */
    private static final int ATTEMPTS = 120;

    /** How long the daemon may be silent. A reload may wait for several stalled disks, and then for a minute more. */
    private static final long IDLE_TIMEOUT_MS = TimeUnit.MINUTES.toMillis(10);

    private final HttpClient http = new HttpClient();
    private final Closer resources = new Closer();
    private final String base;
    private final UnaryOperator<Request> addressing;
    private final Function<String, FabricException> unreachable;

    private ApiClient(
            String base,
            SslContextFactory.@Nullable Client tls,
            UnaryOperator<Request> addressing,
            Function<String, FabricException> unreachable) {
        this.base = base;
        this.addressing = addressing;
        this.unreachable = unreachable;
        QueuedThreadPool threads = new QueuedThreadPool(Limits.API_CONNECTIONS, 2);
        threads.setDaemon(true);
        threads.setStopTimeout(0);
        http.setExecutor(threads);
        http.setScheduler(new ScheduledExecutorScheduler(null, true));
        // Jetty would otherwise load the system's trusted certificates, which the daemon's socket does not need.
        http.setSslContextFactory(tls != null ? tls : new SslContextFactory.Client(true));
        http.setIdleTimeout(IDLE_TIMEOUT_MS);
        http.setFollowRedirects(false);
        try {
            http.start();
        } catch (Exception e) {
            throw unreachable.apply(String.valueOf(e.getMessage()));
        }
        http.getProtocolHandlers().clear(); // a 401 is an error like any other
        resources.defer(() -> LifeCycle.stop(http));
    }

    /** Returns a client of the daemon that uses a state folder. Throws if none does. */
    public static ApiClient local(StateDirectory state) {
        Function<String, FabricException> unreachable = reason -> new FabricException(
                "cannot reach the daemon in " + state + " (" + reason + "); only its own user and root can control it,"
                        + " and only with the commands of its own release");
        try {
            if (!state.isLocked()) {
                throw new FabricException("no daemon is running in " + state
                        + "; start one with `blockwire serve`, or name its --state-dir");
            }
        } catch (IOException e) {
            throw unreachable.apply(Platform.reason(e));
        }
        return onSocket(state.controlSocket(), unreachable);
    }

    /** Returns a client of the API on a Unix domain socket. {@code unreachable} builds the error for a reason. */
    public static ApiClient onSocket(Path socket, Function<String, FabricException> unreachable) {
        ShortSocketPath name = new ShortSocketPath(socket);
        Transport transport = new Transport.TCPUnix(name.path());
        ApiClient client =
                new ApiClient("http://localhost", null, request -> request.transport(transport), unreachable);
        client.resources.add(name);
        return client;
    }

    /** Returns a client of a daemon on the network. Without {@code caFile}, the system's certificates are trusted. */
    public static ApiClient remote(String url, Path tokenFile, @Nullable Path caFile) {
        String base = "https://" + ApiConfig.parseAddress(url).authority();
        String token = ApiToken.read(tokenFile);
        SslContextFactory.Client tls = new SslContextFactory.Client();
        if (caFile != null) {
            tls.setTrustStore(trustStoreOf(PemFiles.readCertificates(caFile)));
        }
        return new ApiClient(
                base,
                tls,
                request -> request.headers(headers -> headers.put(HttpHeader.AUTHORIZATION, "Bearer " + token)),
                reason -> new FabricException("cannot reach " + base + " (" + reason + "); check --api and --ca-file"));
    }

    private static KeyStore trustStoreOf(List<Certificate> certificates) {
        try {
            KeyStore store = KeyStore.getInstance("PKCS12");
            store.load(null, null);
            for (Certificate certificate : certificates) {
                store.setCertificateEntry("ca" + store.size(), certificate);
            }
            return store;
        } catch (GeneralSecurityException | IOException e) {
            throw new IllegalStateException(e);
        }
    }

    /** Returns text as a path segment or a query value. */
    public static String encode(String text) {
        return URLEncoder.encode(text, UTF_8).replace("+", "%20");
    }

    public JsonNode get(String path) {
        return send("GET", path, null);
    }

    /** Sends a request with a JSON body, unless that is null, and returns the response. */
    public JsonNode send(String method, String path, @Nullable Object body) {
        return parse(open(method, path, body));
    }

    /** Returns all items under {@code key} of a list that has pages. {@code query} is empty, or ends with "&". */
    public List<JsonNode> list(String key, String query) {
        List<JsonNode> items = new ArrayList<>();
        for (String after = ""; after != null; ) {
            JsonNode page = get(key + "?" + query + "after=" + encode(after));
            page.path(key).forEach(items::add);
            after = page.path("next").textValue();
        }
        return items;
    }

    /** Sends a change, and waits for its job, however long that takes. {@code onProgress} gets the job each second. */
    public JsonNode change(String method, String path, @Nullable Object body, Consumer<JsonNode> onProgress) {
        JsonNode job = send(method, path + (path.contains("?") ? "&" : "?") + "wait=1", body);
        while (job.path("state").asText().equals("running")) {
            onProgress.accept(job);
            job = get("jobs/" + encode(job.path("id").asText()) + "?wait=1");
        }
        if (job.path("error").isObject()) {
            throw new ApiFailure(MAPPER.createObjectNode().set("error", job.get("error")));
        }
        return job;
    }

    /** Sends a request, and returns the body of its successful response. The caller must close the stream. */
    public InputStream open(String method, String path, @Nullable Object body) {
        for (int attempt = 1; ; attempt++) {
            InputStreamResponseListener listener = new InputStreamResponseListener();
            Request request =
                    addressing.apply(http.newRequest(base + "/v1/" + path).method(method));
            if (body != null) {
                request.body(new StringRequestContent(
                        "application/json", MAPPER.valueToTree(body).toString()));
            }
            request.send(listener);
            int status = await(listener).getStatus();
            if (HttpStatus.isSuccess(status)) {
                return listener.getInputStream();
            }
            JsonNode error = parse(listener.getInputStream());
            if (!error.path("error").path("message").isTextual()) {
                throw unreachable.apply("the response has status " + status + ", and is not Blockwire's");
            } else if (status != HttpStatus.TOO_MANY_REQUESTS_429 || attempt == ATTEMPTS) {
                throw new ApiFailure(error);
            }
            LockSupport.parkNanos(TimeUnit.SECONDS.toNanos(1));
        }
    }

    private Response await(InputStreamResponseListener listener) {
        try {
            return listener.get(IDLE_TIMEOUT_MS, TimeUnit.MILLISECONDS);
        } catch (ExecutionException | TimeoutException | InterruptedException e) {
            Throwable cause = Objects.requireNonNullElse(e.getCause(), e);
            if (cause instanceof EOFException || cause instanceof ClosedChannelException) {
                throw new FabricException(
                        "the daemon closed the connection without a response; see its log, and repeat the command");
            }
            throw unreachable.apply(
                    cause.getCause() instanceof CertificateException
                            ? "its certificate is not trusted, or is not for that address"
                            : SafeText.printable(cause.getMessage()));
        }
    }

    private JsonNode parse(InputStream body) {
        try (body) {
            return MAPPER.readTree(body);
        } catch (IOException e) {
            throw unreachable.apply("the response is cut short, or is not JSON");
        }
    }

    @Override
    public void close() {
        resources.close();
    }
}
