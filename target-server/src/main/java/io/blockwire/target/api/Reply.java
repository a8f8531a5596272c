package io.blockwire.target.api;

import io.blockwire.fabric.FabricException;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import io.blockwire.wire.text.InputException;
import java.lang.foreign.MemorySegment;
import java.util.function.Consumer;
import org.eclipse.jetty.http.HttpStatus;
import org.jspecify.annotations.Nullable;

/** The response to an API request. Immutable. */
public sealed interface Reply {
    /** A JSON document. {@code body} is made of maps, lists, strings, numbers, booleans and nulls. */
    record Json(int status, Object body) implements Reply {}

    /**
     * {@code length} bytes, which {@code writer} writes. It may block, and may throw before or after its first byte.
     */
    record Bytes(long length, Consumer<Consumer<MemorySegment>> writer) implements Reply {}

    static Json ok(Object body) {
        return new Json(HttpStatus.OK_200, body);
    }

    static Json error(int status, String code, @Nullable String message) {
        return new Json(status, Views.object("error", Views.error(code, message)));
    }

    /**
     * Returns the response for a failure of a request or a job. Any exception but these two kinds is a bug, and is
     * rethrown.
     */
    static Json error(RuntimeException failure) {
        if (failure instanceof InputException) {
            return error(HttpStatus.BAD_REQUEST_400, Views.BAD_REQUEST, failure.getMessage());
        } else if (failure instanceof FabricException cause) {
            ErrorCode code = TargetException.of(cause).code();
            return error(statusOf(code), Views.nameOf(code), failure.getMessage());
        }
        throw failure;
    }

    private static int statusOf(ErrorCode code) {
        return switch (code) {
            case INVALID -> HttpStatus.UNPROCESSABLE_ENTITY_422;
            case NOT_FOUND -> HttpStatus.NOT_FOUND_404;
            case NOT_PERMITTED -> HttpStatus.FORBIDDEN_403;
            case IN_USE, NEEDS_FORCE, STORE_CHANGED, NAME_TAKEN, BUSY, CANCELLED -> HttpStatus.CONFLICT_409;
            case NO_SPACE, EXHAUSTED -> HttpStatus.INSUFFICIENT_STORAGE_507;
            case TOO_MANY_REQUESTS -> HttpStatus.TOO_MANY_REQUESTS_429;
            case UNAVAILABLE -> HttpStatus.SERVICE_UNAVAILABLE_503;
            case BAD_STATE, SYSTEM -> HttpStatus.INTERNAL_SERVER_ERROR_500;
        };
    }
}
