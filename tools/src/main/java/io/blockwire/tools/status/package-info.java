/**
 * {@code blockwire status}, which prints a daemon's state and counters. It reads them from the counter file, so it
 * needs no help from the daemon and works after a crash. Start at {@link io.blockwire.tools.status.StatusCommand}.
 */
@NullMarked
package io.blockwire.tools.status;

import org.jspecify.annotations.NullMarked;
