/**
 * The SCSI command set (SAM-5, SPC-4 and SBC-3). It knows no transport, and the byte layouts are in
 * {@code io.blockwire.wire.scsi}. Commands that access blocks run on the pollers, and nearly all others on the
 * conductor (control-plane) thread.
 *
 * <p>To follow a read or write, start with {@link TaskSet}, {@link ScsiCommand} and {@link BlockCommands}. For logins
 * and reloads, start with {@link ScsiControlPlane}.
 */
@NullMarked
package io.blockwire.target.scsi;

import org.jspecify.annotations.NullMarked;
