/**
 * The structures of NVMe 1.4 and NVMe over Fabrics (NVMe-oF) 1.1, with the specifications' own field names. Integers
 * are little-endian. Start with {@link Sqe} and {@link Cqe}.
 *
 * <p>Data-path formats are static accessors that take a {@code MemorySegment} and an offset, and allocate nothing.
 * Control-plane formats are Java records.
 */
@NullMarked
package io.blockwire.wire.nvme;

import org.jspecify.annotations.NullMarked;
