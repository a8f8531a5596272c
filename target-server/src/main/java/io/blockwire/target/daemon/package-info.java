/**
 * The target as a process: {@code blockwire serve}, the daemon's control socket, and the error handling and options
 * that all CLI commands share. {@code serve} also runs without the tools module. Start with
 * {@link io.blockwire.target.daemon.ServeCommand} and {@link io.blockwire.target.daemon.Daemon}.
 */
@NullMarked
package io.blockwire.target.daemon;

import org.jspecify.annotations.NullMarked;
