package io.blockwire.target.state;

import io.blockwire.fabric.linux.Errno;
import io.blockwire.fabric.linux.Platform;
import io.blockwire.target.error.ErrorCode;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.NoSuchFileException;

/** The mapping from the JDK's file exceptions to error codes. It is stateless. */
public final class IoExceptionClassifier {
    private IoExceptionClassifier() {}

    /**
     * Classifies a failure. The JDK does not expose the errno, so a full or read-only disk is recognised by the
     * exception's message.
     */
    public static ErrorCode codeOf(IOException failure) {
        if (failure instanceof AccessDeniedException || mentions(failure, Errno.EROFS)) {
            return ErrorCode.NOT_PERMITTED;
        } else if (failure instanceof NoSuchFileException) {
            return ErrorCode.NOT_FOUND;
        } else if (failure instanceof FileAlreadyExistsException) {
            return ErrorCode.INVALID; // a file stands where a folder is needed
        } else if (mentions(failure, Errno.ENOSPC) || mentions(failure, Errno.EDQUOT)) {
            return ErrorCode.EXHAUSTED;
        }
        return ErrorCode.SYSTEM;
    }

    private static boolean mentions(IOException failure, int errno) {
        return Platform.reason(failure).contains(Errno.text(errno));
    }
}
