package io.blockwire.target.config.toml;

/** The first place at which a text is not TOML. Lines and columns count from 1. */
final class TomlException extends Exception {
    private static final long serialVersionUID = 1;

    private final int line;

    TomlException(int line, int column, String cause) {
        super("not valid TOML at column " + column + ": " + cause);
        this.line = line;
    }

    int line() {
        return line;
    }
}
