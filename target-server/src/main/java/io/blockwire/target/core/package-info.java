/**
 * What the NVMe and SCSI command cores share, and all that a transport knows of them: commands, the handle to a
 * connection, ports, and the policies for host access, reservations and the conductor's queue.
 */
@NullMarked
package io.blockwire.target.core;

import org.jspecify.annotations.NullMarked;
