/**
 * The layer between Blockwire and Linux. This package holds what all subpackages share: {@link FabricException} for
 * failures, and {@link Resource} and {@link Closer} for clean-up. For RDMA start with the {@code rdma} package, for TCP
 * with {@code net}, and for disks with {@code disk}.
 */
@NullMarked
package io.blockwire.fabric;

import org.jspecify.annotations.NullMarked;
