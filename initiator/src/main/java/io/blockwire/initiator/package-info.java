/**
 * A user-space NVMe over Fabrics host, which reads and writes remote namespaces over TCP or RDMA.
 *
 * <p>Start at {@link io.blockwire.initiator.BlockDevice#open}, or at {@link io.blockwire.initiator.Initiator} for
 * settings and discovery. A {@link io.blockwire.initiator.BlockDevice} is thread-safe and takes any position and
 * length. A {@link io.blockwire.initiator.PolledQueue} is the low-overhead alternative for a single thread.
 */
@NullMarked
package io.blockwire.initiator;

import org.jspecify.annotations.NullMarked;
