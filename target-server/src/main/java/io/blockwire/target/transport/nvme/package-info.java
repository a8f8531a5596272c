/**
 * NVMe over Fabrics on the RDMA and TCP engines: capsules, SGLs and completions. The commands themselves are the {@code
 * nvme} package's.
 */
@NullMarked
package io.blockwire.target.transport.nvme;

import org.jspecify.annotations.NullMarked;
