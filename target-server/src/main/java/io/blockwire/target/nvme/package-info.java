/**
 * The NVMe command set: this package validates and executes commands for every transport. It implements NVMe 1.4 and
 * NVMe over Fabrics (NVMe-oF) 1.1, with Copy and DH-HMAC-CHAP from NVMe 2.0. It uses no socket or QP, and starts no
 * thread.
 *
 * <p>I/O commands run on the poller that received them: start with {@link NvmCommands}. Fabrics, admin and reservation
 * commands run on the conductor (control-plane) thread, which owns every subsystem and controller: start with
 * {@link NvmeControlPlane}.
 */
@NullMarked
package io.blockwire.target.nvme;

import org.jspecify.annotations.NullMarked;
