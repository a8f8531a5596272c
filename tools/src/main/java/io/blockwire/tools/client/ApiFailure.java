package io.blockwire.tools.client;

import com.fasterxml.jackson.databind.JsonNode;
import io.blockwire.fabric.FabricException;
import io.blockwire.wire.text.InputException;

/** An error response of the API. The message is the daemon's. */
public final class ApiFailure extends FabricException {
    private final transient JsonNode body;

    ApiFailure(JsonNode body) {
        super(body.path("error").path("message").asText());
        this.body = body;
    }

    /** Returns the response, which has the key {@code error}. */
    public JsonNode body() {
        return body;
    }

    public String code() {
        return body.path("error").path("code").asText();
    }

    /** Returns the exception that gives a command its exit status: 2 for a bad request, and otherwise 1. */
    RuntimeException forExitStatus() {
        return code().equals("bad_request") ? new InputException(String.valueOf(getMessage())) : this;
    }
}
