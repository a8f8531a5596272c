/**
 * The target's event loops, which are the pollers and the conductor, the mailboxes between them, and the planning of
 * their CPUs and memory. Start at {@link io.blockwire.target.runtime.Poller}.
 */
@NullMarked
package io.blockwire.target.runtime;

import org.jspecify.annotations.NullMarked;
