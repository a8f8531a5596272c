package io.blockwire.target.config.toml;

/** A value from a TOML file, with the number of the line on which it is written, counted from 1. Immutable. */
record LocatedValue<T>(T value, int line) {}
