package io.blockwire.target.config.toml;

/** The first syntax error in a TOML text. Lines and columns count from 1. */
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
