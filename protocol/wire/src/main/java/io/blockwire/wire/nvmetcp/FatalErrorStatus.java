package io.blockwire.wire.nvmetcp;

import io.blockwire.wire.text.EnumNames;
import java.util.stream.Stream;

/**
 * The Fatal Error Status (FES) of an H2CTermReq or C2HTermReq PDU, which says why the sender ends the connection
 * (NVMe-oF 1.1, "NVMe/TCP PDUs").
 */
public enum FatalErrorStatus {
    INVALID_HEADER_FIELD(1),
    SEQUENCE_ERROR(2),
    HEADER_DIGEST_ERROR(3),
    DATA_OUT_OF_RANGE(4),
    /** The host sent more data than the controller allows, or the controller sent more R2Ts than the host allows. */
    LIMIT_EXCEEDED(5),
    UNSUPPORTED_PARAMETER(6);

    private final int code;

    FatalErrorStatus(int code) {
        this.code = code;
    }

    public int code() {
        return code;
    }

    public static String describe(int code) {
        return Stream.of(values())
                .filter(known -> known.code == code)
                .map(EnumNames::name)
                .findFirst()
                .orElse("status " + code);
    }
}
