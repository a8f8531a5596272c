/**
 * The SCSI formats that do not depend on a transport (SAM-5, SPC-4 and SBC-3): CDBs, LUNs, status codes and sense data.
 * Integers are big-endian. Start with {@link Cdb}.
 */
@NullMarked
package io.blockwire.wire.scsi;

import org.jspecify.annotations.NullMarked;
