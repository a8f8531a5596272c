package io.blockwire.csi.model;

import io.blockwire.wire.text.InputException;
import io.grpc.Status;

/** The failure of a call, with the status code that the CSI specification gives it. Kubernetes shows the message. */
public final class CsiException extends RuntimeException {
    private final Status.Code code;

    public CsiException(Status.Code code, String message) {
        super(message);
        this.code = code;
    }

    public Status.Code code() {
        return code;
    }

    /** Returns a field of a request. Throws if it is empty. */
    public static String required(String value, String field) {
        if (value.isEmpty()) {
            throw new InputException("the request has no " + field);
        }
        return value;
    }
}
