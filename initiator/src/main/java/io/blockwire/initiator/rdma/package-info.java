/**
 * The initiator's NVMe/RDMA transport. It uses one PD for each RDMA device, a memory window for each command where the
 * device supports windows, and batched doorbells. Start at {@code RdmaQueueConnection}.
 */
@NullMarked
package io.blockwire.initiator.rdma;

import org.jspecify.annotations.NullMarked;
