/**
 * The soft provider: RDMA implemented in Java, with an adapter's queues, keys and completions, and as strict as the
 * strictest adapter. Start with {@link IwarpProvider} and {@link SoftQueuePair}.
 *
 * <p>The {@code Soft} classes are the queues and keys, and the {@code Iwarp} classes connect QPs with standard iWARP
 * over TCP. This module's test jar adds {@code InProcessFabric} to the package. That class connects QPs within one
 * process, imitates real devices and injects faults. The methods that are marked as test hooks exist for it.
 */
@NullMarked
package io.blockwire.fabric.soft;

import org.jspecify.annotations.NullMarked;
