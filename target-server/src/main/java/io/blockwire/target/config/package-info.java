/**
 * A target's configuration, as immutable records, and its fixed {@link io.blockwire.target.config.Limits}. Start with
 * {@link io.blockwire.target.config.TargetConfig}. The package {@code config.toml} reads these records from files.
 */
@NullMarked
package io.blockwire.target.config;

import org.jspecify.annotations.NullMarked;
