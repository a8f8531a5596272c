/**
 * {@code blockwire trace}: prints a daemon's event history, across restarts, from the trace file in its state folder.
 * Start with {@link TraceCommand}.
 */
@NullMarked
package io.blockwire.tools.trace;

import org.jspecify.annotations.NullMarked;
