/**
 * The target's event loops: the pollers, which run I/O, and the conductor, which runs the control plane. The package
 * also has the task queues between the loops, and plans their CPUs and memory. Start at
 * {@link io.blockwire.target.runtime.Poller}.
 */
@NullMarked
package io.blockwire.target.runtime;

import org.jspecify.annotations.NullMarked;
