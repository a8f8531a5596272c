/**
 * The formats of the SCSI RDMA Protocol (SRP, revision 16a), with the immediate data of SRP-2 and the short login that
 * Linux sends through rdma_cm. SRP calls its messages information units (IUs). All numbers are big-endian.
 */
@NullMarked
package io.blockwire.wire.srp;

import org.jspecify.annotations.NullMarked;
