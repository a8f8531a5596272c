package io.blockwire.wire.nvmetcp;

import io.blockwire.wire.text.Choices;
import java.util.stream.Stream;

/** A TermReq's Fatal Error Status. */
public enum FatalError {
    INVALID_HEADER_FIELD(1),
    SEQUENCE_ERROR(2),
    HEADER_DIGEST_ERROR(3),
    DATA_OUT_OF_RANGE(4),
    /** Too much data for the controller, or too many R2Ts for the host. */
    LIMIT_EXCEEDED(5),
    UNSUPPORTED_PARAMETER(6);

    private final int code;

    FatalError(int code) {
        this.code = code;
    }

    public int code() {
        return code;
    }

    public static String describe(int code) {
        return Stream.of(values())
                .filter(known -> known.code == code)
                .map(Choices::name)
                .findFirst()
                .orElse("status " + code);
    }
}
