/**
 * The SCSI command core (SPC-4, SBC-3). Commands that touch blocks run on the pollers, and the rest on the control
 * plane. It knows no socket, QP or thread.
 */
@NullMarked
package io.blockwire.target.scsi;

import org.jspecify.annotations.NullMarked;
