package io.blockwire.target.error;

import io.blockwire.fabric.FabricException;

/**
 * A failure of the target, with a code for programs and a one-line message for the operator. It is a {@link
 * FabricException}, so that one handler catches it together with the failures of system calls.
 */
public final class TargetException extends FabricException {
    private final ErrorCode code;

    public TargetException(ErrorCode code, String message) {
        this(code, message, 0);
    }

    public TargetException(ErrorCode code, String message, int errno) {
        super(message, errno);
        this.code = code;
    }

    /**
     * Returns {@code failure} itself if it is a {@code TargetException}. Otherwise returns a copy whose
     * {@link ErrorCode} is derived from the errno.
     */
    public static TargetException of(FabricException failure) {
        return failure instanceof TargetException typed
                ? typed
                : new TargetException(
                        ErrorCode.ofErrno(failure.errno()), String.valueOf(failure.getMessage()), failure.errno());
    }

    public ErrorCode code() {
        return code;
    }
}
