/**
 * What the NVMe and SCSI command layers (the command cores) share, and all that a transport knows of those layers:
 * commands, the handle to a connection, ports, and the policies for host access, reservations and queuing commands for
 * the conductor (control-plane) thread.
 */
@NullMarked
package io.blockwire.target.core;

import org.jspecify.annotations.NullMarked;
