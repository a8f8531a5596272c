/**
 * The target as a process: {@code blockwire serve}, which also runs without the tools, its control socket, and the
 * error handling and options that all commands share. Start with {@link io.blockwire.target.daemon.ServeCommand} and
 * {@link io.blockwire.target.daemon.Daemon}.
 */
@NullMarked
package io.blockwire.target.daemon;

import org.jspecify.annotations.NullMarked;
