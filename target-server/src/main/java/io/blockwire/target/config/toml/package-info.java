/** Reads the TOML configuration files into the records of the {@code config} package. */
@NullMarked
package io.blockwire.target.config.toml;

import org.jspecify.annotations.NullMarked;
