package io.blockwire.target.api;

import io.blockwire.fabric.FabricException;
import io.blockwire.target.config.ApiToken;
import io.blockwire.target.config.Limits;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.Sizes;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.eclipse.jetty.http.HttpException;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.http.HttpStatus;
import org.eclipse.jetty.io.Content;
import org.eclipse.jetty.server.Handler;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.util.Callback;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Connects the {@link Api} to a Jetty server. It authenticates and limits each request, and writes the response.
 * Thread-safe; it runs on the server's threads.
 */
final class ApiHandler extends Handler.Abstract {
    private static final Logger LOG = LoggerFactory.getLogger(ApiHandler.class);

    private final Api api;
    private final Function<Request, Optional<ApiToken>> authenticator;
    private final Map<String, RequestLimiter> limiters = new ConcurrentHashMap<>();

    ApiHandler(Api api, Function<Request, Optional<ApiToken>> authenticator) {
        this.api = api;
        this.authenticator = authenticator;
    }

    @Override
    public boolean handle(Request request, Response response, Callback callback) {
        ApiToken caller = authenticator.apply(request).orElse(null);
        if (caller == null) {
            response.getHeaders().put(HttpHeader.WWW_AUTHENTICATE, "Bearer").put(HttpHeader.CONNECTION, "close");
            send(
                    Reply.error(
                            HttpStatus.UNAUTHORIZED_401,
                            "unauthenticated",
                            "send a configured token, as Authorization: Bearer TOKEN"),
                    response,
                    callback);
            return true;
        }
        RequestLimiter limiter = limiters.computeIfAbsent(caller.name(), _ -> new RequestLimiter(System::nanoTime));
        // The daemon's owner could stop the daemon, so a limit on that user's rate would protect nothing.
        boolean isOwner = caller.equals(ApiToken.OWNER);
        boolean keeps = isOwner
                || limiter.tryKeep(
                        request.getConnectionMetaData().getConnection().getEndPoint());
        if (!keeps) {
            response.getHeaders().put(HttpHeader.CONNECTION, "close");
        }
        if (!keeps || !limiter.tryBegin(!isOwner)) {
            send(
                    Reply.error(new TargetException(
                            ErrorCode.TOO_MANY_REQUESTS,
                            "this token has too many requests or connections; try again in a second")),
                    response,
                    callback);
            return true;
        }
        try {
            request.addIdleTimeoutListener(_ -> false); // a wait for a job or a reload is not idleness of the client
            CompletableFuture<?> _ = api.handle(
                            caller,
                            request.getMethod(),
                            request.getHttpURI().getPath(),
                            Objects.toString(request.getHttpURI().getQuery(), ""),
                            () -> readBody(request))
                    .thenAccept(reply -> send(reply, response, callback))
                    .exceptionally(bug -> onBug(bug, callback));
        } catch (RuntimeException bug) {
            onBug(bug, callback);
        } finally {
            limiter.end();
        }
        return true;
    }

    private static @Nullable Void onBug(Throwable bug, Callback callback) {
        LOG.error("an API request has failed with an internal error", bug);
        callback.failed(bug);
        return null;
    }

    private static byte[] readBody(Request request) {
        try {
            byte[] body = Content.Source.asInputStream(request).readNBytes(Limits.API_BODY_BYTES + 1);
            if (body.length <= Limits.API_BODY_BYTES) {
                return body;
            }
        } catch (IOException | HttpException.RuntimeException e) {
            throw new InputException("the body did not arrive whole");
        }
        throw new InputException("the body may have at most " + Sizes.format(Limits.API_BODY_BYTES));
    }

    private static void send(Reply reply, Response response, Callback callback) {
        switch (reply) {
            case Reply.Json json -> sendJson(json, response, callback);
            case Reply.Bytes bytes -> sendBytes(bytes, response, callback);
        }
    }

    static void sendJson(Reply.Json reply, Response response, Callback callback) {
        response.setStatus(reply.status());
        response.getHeaders().put(HttpHeader.CONTENT_TYPE, "application/json");
        if (reply.status() == HttpStatus.TOO_MANY_REQUESTS_429) {
            response.getHeaders().put(HttpHeader.RETRY_AFTER, 1);
        }
        Content.Sink.write(response, true, JsonFields.MAPPER.valueToTree(reply.body()) + "\n", callback);
    }

    /** Sends data. After a failure in the middle the connection is closed, so the client gets less than the length. */
    private static void sendBytes(Reply.Bytes reply, Response response, Callback callback) {
        response.getHeaders()
                .put(HttpHeader.CONTENT_TYPE, "application/octet-stream")
                .put(HttpHeader.CONTENT_LENGTH, reply.length());
        try {
            reply.writer().accept(chunk -> {
                try {
                    Content.Sink.write(response, false, chunk.asByteBuffer());
                } catch (IOException e) {
                    throw new UncheckedIOException(e);
                }
            });
            callback.succeeded();
        } catch (InputException | FabricException | UncheckedIOException e) {
            if (response.isCommitted() || e instanceof UncheckedIOException) {
                callback.failed(e);
            } else {
                response.reset();
                sendJson(Reply.error(e), response, callback);
            }
        }
    }
}
