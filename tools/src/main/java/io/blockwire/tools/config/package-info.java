/**
 * The commands that work on a configuration: {@code blockwire check-config} validates it, and {@code blockwire reload}
 * applies it to a running daemon.
 */
@NullMarked
package io.blockwire.tools.config;

import org.jspecify.annotations.NullMarked;
