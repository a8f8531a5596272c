/**
 * Stores: what holds a volume's bytes, and the per-poller context through which they reach a disk. Start at
 * {@link io.blockwire.target.store.Store}. A store knows nothing of ordering, hosts or reservations; the {@code volume}
 * package adds those.
 */
@NullMarked
package io.blockwire.target.store;

import org.jspecify.annotations.NullMarked;
