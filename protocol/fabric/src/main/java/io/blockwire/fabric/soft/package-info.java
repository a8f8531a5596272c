/**
 * The soft provider: RDMA implemented in Java, with an adapter's queues, keys and completions, and as strict as the
 * strictest adapter. Start with {@link SoftProvider} and {@link SoftQueuePair}.
 *
 * <p>QPs are connected in one of two ways. The {@code Iwarp} classes speak standard iWARP over TCP. The
 * {@code InProcess} classes connect QPs within one JVM for tests. There a device profile sets a real device's limits
 * and quirks, so that tests find the bugs that Soft-RoCE hides.
 */
@NullMarked
package io.blockwire.fabric.soft;

import org.jspecify.annotations.NullMarked;
