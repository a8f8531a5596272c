package io.blockwire.system.volumes;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.blockwire.fabric.Resource;
import io.blockwire.target.testing.TargetFixture;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.ByteBuffer;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * A client of the API on the JDK's HTTP client, which checks every response against the OpenAPI document. Paths are
 * relative to {@code /v1/}, and bodies are JSON with single quotes. Thread-safe.
 */
public final class CheckedApi implements Resource {
    private static final ObjectMapper MAPPER = new ObjectMapper();

    /** The operations that have succeeded. */
    final Set<String> operationIds = ConcurrentHashMap.newKeySet();

    private final HttpClient http;
    private final String url;
    private final String token;

    public record Response(int status, String type, ByteBuffer body) {
        public JsonNode json() {
            return TargetFixture.call(() -> MAPPER.readTree(body.array()));
        }

        public String code() {
            return json().at("/error/code").asText();
        }

        public String message() {
            return json().at("/error/message").asText();
        }
    }

    /** {@code name} is that of a token in a {@link TargetFolder}. */
    public CheckedApi(String url, String name) {
        this.url = url;
        token = TargetFolder.tokenOf(name);
        http = HttpClient.newBuilder()
                .sslContext(TargetFolder.TRUST)
                .version(HttpClient.Version.HTTP_1_1)
                .build();
    }

    /** Sends a request. Throws an {@link UncheckedIOException} if there is no response. */
    public Response send(String method, String path, String body) {
        HttpRequest request = HttpRequest.newBuilder(URI.create(url + "/v1/" + path))
                .header("Authorization", "Bearer " + token)
                .method(method, HttpRequest.BodyPublishers.ofString(body.replace('\'', '"')))
                .build();
        try {
            HttpResponse<byte[]> raw = http.send(request, HttpResponse.BodyHandlers.ofByteArray());
            Response response = new Response(
                    raw.statusCode(), raw.headers().firstValue("Content-Type").orElse(""), ByteBuffer.wrap(raw.body()));
            ApiDocument.check(method, "/v1/" + path, response);
            if (response.status < 400) {
                operationIds.add(ApiDocument.operationFor(method, "/v1/" + path)
                        .path("operationId")
                        .asText());
            }
            return response;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        } catch (InterruptedException e) {
            throw new AssertionError(e);
        }
    }

    /** Sends a request that must succeed. It is repeated while the token's rate is exceeded. */
    private Response require(String method, String path, String body) {
        Response response = send(method, path, body);
        for (int i = 0; i < 100 && response.status == 429; i++) {
            LockSupport.parkNanos(100_000_000);
            response = send(method, path, body);
        }
        Response last = response;
        assertThat(last.status)
                .as(() -> method + " " + path + ": " + last.json())
                .isLessThan(300);
        return last;
    }

    public JsonNode get(String path) {
        return require("GET", path, "").json();
    }

    /** Starts a job, and returns its id. */
    public String start(String method, String path, String body) {
        return require(method, path + "?wait=0", body).json().path("id").asText();
    }

    /** Returns a job once it has ended. */
    public JsonNode await(String job) {
        return get("jobs/" + job + "?wait=60");
    }

    /** Sends a change that must succeed, and returns its job. */
    public JsonNode change(String method, String path, String body) {
        JsonNode job = require(method, path, body).json();
        JsonNode ended = job.path("state").asText().equals("running")
                ? await(job.path("id").asText())
                : job;
        assertThat(ended.path("state").asText()).as(ended::toString).isEqualTo("done");
        return ended;
    }

    public JsonNode post(String path, String body) {
        return change("POST", path, body);
    }

    /** Creates a volume that admits {@link TargetFolder#HOST}, and returns it. */
    public JsonNode createAndAllow(String name, String body) {
        change("PUT", "volumes/" + name, body);
        return allow(name);
    }

    public JsonNode allow(String volume) {
        return post("volumes/" + volume + "/allow", "{'host': '" + TargetFolder.HOST + "'}")
                .path("volume");
    }

    public JsonNode deny(String volume) {
        return post("volumes/" + volume + "/deny", "{'host': '" + TargetFolder.HOST + "'}")
                .path("volume");
    }

    public void delete(String volume) {
        change("DELETE", "volumes/" + volume + "?force=true", "");
    }

    /** Returns the body that asks for snapshots of the volumes, all with one name. */
    public static String snapshotsBody(String name, String... volumes) {
        return Stream.of(volumes)
                .map(volume -> "{'volume': '" + volume + "', 'name': '" + name + "'}")
                .collect(Collectors.joining(", ", "{'snapshots': [", "]}"));
    }

    public void snapshot(String name, String... volumes) {
        post("snapshots", snapshotsBody(name, volumes));
    }

    /** Returns all of a snapshot's data. */
    public byte[] dataOf(String volume, String snapshot) {
        String path = "volumes/" + volume + "/snapshots/" + snapshot;
        return require(
                        "POST",
                        path + "/data",
                        "{'extents': [{'offset': 0, 'length': " + get(path).path("size_bytes") + "}]}")
                .body
                .array();
    }

    @Override
    public void close() {
        http.shutdownNow();
    }
}
