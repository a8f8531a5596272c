package io.blockwire.wire.text;

import java.util.List;

/**
 * An error in what a user or a peer supplied, such as a command line or a configuration file. The message is one line
 * that says how to correct the input.
 */
public final class InputException extends IllegalArgumentException {
    private final List<String> lines;

    public InputException(String message) {
        this(List.of(message));
    }

    /** Reports several errors at once, with one line for each. */
    public InputException(List<String> lines) {
        super(String.join("; ", lines));
        this.lines = List.copyOf(lines);
    }

    public List<String> lines() {
        return lines;
    }

    public static void checkRange(String what, long value, long min, long max) {
        if (value < min || value > max) {
            throw new InputException(what + " must be from " + min + " to " + max + ", not " + value);
        }
    }
}
