/**
 * The reading of TOML configuration files into the records of the {@code config} package. Start with
 * {@link io.blockwire.target.config.toml.ConfigLoader}, which merges the main file and its fragments. The {@code Toml}
 * classes are the parser, which keeps each value's line for error messages.
 */
@NullMarked
package io.blockwire.target.config.toml;

import org.jspecify.annotations.NullMarked;
