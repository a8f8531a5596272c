package io.blockwire.fabric;

/**
 * A failure reported by the operating system, a device or a peer. The message is one line, and includes the remedy
 * where one is known.
 */
public class FabricException extends RuntimeException {
    private final int errno;

    public FabricException(String message) {
        this(message, 0);
    }

    public FabricException(String message, int errno) {
        super(message);
        this.errno = errno;
    }

    /** Returns the errno that caused the failure, or 0 if there is none. */
    public int errno() {
        return errno;
    }
}
