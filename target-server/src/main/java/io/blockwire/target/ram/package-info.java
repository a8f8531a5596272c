/**
 * The memory of RAM volumes, and the means by which an RDMA device reads it without a copy. Start at
 * {@link io.blockwire.target.ram.RamRegion}. The {@code store} package reads and writes this memory, and the RDMA
 * engine registers it.
 */
@NullMarked
package io.blockwire.target.ram;

import org.jspecify.annotations.NullMarked;
