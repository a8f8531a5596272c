/**
 * Buffer memory. Each NUMA node has a {@link PoolMemory}, whose data regions a {@link SegmentAllocator} divides into
 * {@link Segment}s. The buffer of a transfer is a chain of segments.
 */
@NullMarked
package io.blockwire.fabric.pool;

import org.jspecify.annotations.NullMarked;
