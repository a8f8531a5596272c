package io.blockwire.csi.api;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.google.common.base.Throwables;
import io.blockwire.csi.model.CallLocks;
import io.blockwire.csi.model.CsiException;
import io.blockwire.wire.auth.Secret;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.SafeText;
import io.grpc.Status;
import java.io.IOException;
import java.net.URI;
import java.net.URISyntaxException;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.security.cert.CertificateException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import javax.net.ssl.SSLHandshakeException;
import org.jspecify.annotations.Nullable;

/**
 * The client of one daemon's API. Paths are relative to {@code /v1/}. Each call blocks, and throws a {@link
 * CsiException} for an error response. Thread-safe.
 */
public final class Gateway {
    private static final ObjectMapper MAPPER = new ObjectMapper();
    private static final int DEFAULT_PORT = 9421;

    /** The API serves 16 requests of a token at a time. */
    private static final int MAX_REQUESTS = 16;

    /** How long one request waits for its job. It is short, so that long copies leave requests for other calls. */
    private static final int JOB_WAIT_S = 1;

    private static final Duration RESPONSE_TIMEOUT = Duration.ofSeconds(30);

    /** How often, and how far apart, a request is sent while the daemon answers that there are too many. */
    private static final int ATTEMPTS = 50;

    private static final long RETRY_NS = TimeUnit.MILLISECONDS.toNanos(200);
    private static final int TOO_MANY_REQUESTS = 429;
    private static final int FIRST_ERROR_STATUS = 300;

    private final HttpClient http;
    private final String base;
    private final Path tokenFile;
    private final Semaphore requests = new Semaphore(MAX_REQUESTS, true);

    Gateway(HttpClient http, String url, Path tokenFile) {
        this.http = http;
        this.tokenFile = tokenFile;
        base = baseOf(url);
    }

    private static String baseOf(String url) {
        try {
            URI uri = new URI(url.strip());
            if ("https".equalsIgnoreCase(uri.getScheme())
                    && uri.getHost() != null
                    && uri.getPath().matches("/?")
                    && uri.getPort() <= Character.MAX_VALUE) {
                return "https://" + uri.getHost() + ":" + (uri.getPort() < 0 ? DEFAULT_PORT : uri.getPort());
            }
        } catch (URISyntaxException e) {
            // It is reported below.
        }
        throw new InputException(
                SafeText.quoted(url) + " is not the address of an API; write one such as https://192.0.2.1:9421");
    }

    /** Reads the token. Each request does so, so that a new token needs no restart. */
    static String readToken(Path file) {
        try {
            String token = Secret.read(file, false).reveal();
            if (!token.matches("\\p{Graph}+")) {
                throw new InputException("the file must have one token, and nothing else");
            }
            return token;
        } catch (InputException e) {
            throw new InputException("--token-file: " + e.getMessage());
        }
    }

    /** Returns the name or address by which the daemon's machine is reached. */
    public String host() {
        return URI.create(base).getHost();
    }

    public JsonNode get(String path) {
        return send("GET", path, Map.of());
    }

    /** Returns empty if the daemon has no such volume or snapshot. */
    public Optional<JsonNode> find(String path) {
        try {
            return Optional.of(get(path));
        } catch (CsiException e) {
            if (e.code() == Status.Code.NOT_FOUND) {
                return Optional.empty();
            }
            throw e;
        }
    }

    /** Returns the items of all pages of a list. {@code query} is empty, or ends with "&amp;". */
    public List<JsonNode> list(String key, String query) {
        List<JsonNode> items = new ArrayList<>();
        for (String after = ""; after != null; ) {
            JsonNode page = get(key + "?" + query + "after=" + URLEncoder.encode(after, UTF_8));
            page.path(key).forEach(items::add);
            after = page.path("next").textValue();
        }
        return items;
    }

    /** Sends a change, and returns its job when that is done. If the call is cancelled, the job goes on unobserved. */
    public JsonNode change(String method, String path, Map<String, ?> body) {
        return change(method, path, body, CallLocks::checkNotCancelled);
    }

    /**
     * Sends a change of a volume's hosts, and waits for its job even if the call is cancelled. The daemon would start a
     * further job for each repetition, and behind a stalled disk those would use up the token's jobs.
     */
    public JsonNode changeHosts(String path, Map<String, ?> body) {
        return change("POST", path, body, () -> {});
    }

    private JsonNode change(String method, String path, Map<String, ?> body, Runnable whileRunning) {
        JsonNode job = send(method, path + (path.contains("?") ? "&" : "?") + "wait=" + JOB_WAIT_S, body);
        while (job.path("state").asText().equals("running")) {
            whileRunning.run();
            job = find("jobs/" + URLEncoder.encode(job.path("id").asText(), UTF_8) + "?wait=" + JOB_WAIT_S)
                    .orElseThrow(() -> unreachable("it has restarted during the operation"));
        }
        if (!job.path("state").asText().equals("done")) {
            throw failureOf(job);
        }
        return job;
    }

    private JsonNode send(String method, String path, Map<String, ?> body) {
        HttpRequest request = HttpRequest.newBuilder(URI.create(base + "/v1/" + path))
                .timeout(RESPONSE_TIMEOUT)
                .header("Authorization", "Bearer " + token())
                .method(
                        method,
                        method.equals("GET")
                                ? HttpRequest.BodyPublishers.noBody()
                                : HttpRequest.BodyPublishers.ofString(
                                        MAPPER.valueToTree(body).toString()))
                .build();
        for (int attempt = 1; ; attempt++) {
            HttpResponse<byte[]> response = exchange(request);
            if (response.statusCode() < FIRST_ERROR_STATUS) {
                return parse(response);
            } else if (response.statusCode() != TOO_MANY_REQUESTS || attempt == ATTEMPTS) {
                throw failureOf(parse(response));
            }
            LockSupport.parkNanos(RETRY_NS);
        }
    }

    private String token() {
        try {
            return readToken(tokenFile);
        } catch (InputException e) {
            throw new CsiException(Status.Code.UNAUTHENTICATED, "the driver has no API token: " + e.getMessage());
        }
    }

    private HttpResponse<byte[]> exchange(HttpRequest request) {
        try {
            if (!requests.tryAcquire(RESPONSE_TIMEOUT.toSeconds(), TimeUnit.SECONDS)) {
                throw unreachable("it has not answered earlier requests");
            }
            try {
                return http.send(request, HttpResponse.BodyHandlers.ofByteArray());
            } finally {
                requests.release();
            }
        } catch (SSLHandshakeException e) {
            throw unreachable(
                    Throwables.getCausalChain(e).stream().anyMatch(CertificateException.class::isInstance)
                            ? "its certificate is not trusted, or is not for that address; check the driver's CA file"
                            : e.getMessage());
        } catch (IOException e) {
            throw unreachable(Objects.requireNonNullElse(e.getMessage(), "no connection could be made"));
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    private JsonNode parse(HttpResponse<byte[]> response) {
        try {
            return MAPPER.readTree(response.body());
        } catch (IOException e) {
            throw unreachable("its response, with status " + response.statusCode() + ", is not Blockwire's");
        }
    }

    private CsiException unreachable(@Nullable String reason) {
        return new CsiException(Status.Code.UNAVAILABLE, "the target at " + base + " is not available: " + reason);
    }

    private CsiException failureOf(JsonNode response) {
        JsonNode error = response.path("error");
        if (!error.path("code").isTextual()) {
            return unreachable("its response is not Blockwire's");
        } else if (error.path("code").asText().equals("unauthenticated")) {
            return new CsiException(
                    Status.Code.UNAUTHENTICATED,
                    "the target at " + base
                            + " does not know the driver's token; check the API's Secret, which the driver reads as "
                            + tokenFile);
        }
        return new CsiException(
                switch (error.path("code").asText()) {
                    case "bad_request" -> Status.Code.INVALID_ARGUMENT;
                    case "invalid" -> Status.Code.OUT_OF_RANGE; // the storage cannot hold an image of that size

                    case "not_permitted" -> Status.Code.PERMISSION_DENIED;
                    case "not_found" -> Status.Code.NOT_FOUND;
                    case "name_taken" -> Status.Code.ALREADY_EXISTS;
                    case "needs_force", "in_use", "store_changed" -> Status.Code.FAILED_PRECONDITION;
                    case "busy", "cancelled" -> Status.Code.ABORTED;
                    case "no_space", "exhausted" -> Status.Code.RESOURCE_EXHAUSTED;
                    case "unavailable", "too_many_requests" -> Status.Code.UNAVAILABLE;
                    default -> Status.Code.INTERNAL;
                },
                error.path("message").asText() + " (from the target at " + base + ")");
    }

    @Override
    public String toString() {
        return base;
    }
}
