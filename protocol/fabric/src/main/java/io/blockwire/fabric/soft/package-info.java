/**
 * The soft provider: RDMA implemented in Java, with an adapter's queues, keys and completions, and as strict as the
 * strictest adapter. Start with {@link IwarpProvider} and {@link SoftQueuePair}.
 *
 * <p>The {@code Soft} classes are the queues and keys, and the {@code Iwarp} classes connect QPs with standard iWARP
 * over TCP. This module's test jar adds an in-process fabric to the package, which imitates real devices and injects
 * faults. The methods that are marked as hooks exist for that fabric.
 */
@NullMarked
package io.blockwire.fabric.soft;

import org.jspecify.annotations.NullMarked;
