/**
 * The SCSI formats that do not depend on a transport (SAM-5, SPC-4 and SBC-3): CDBs, LUNs, status codes, sense data,
 * and one class for each command's parameter data. Fields have the standards' names, and integers are big-endian. A
 * constant whose name ends in {@code _INDEX} is a byte of the CDB. Start with {@link Cdb}.
 */
@NullMarked
package io.blockwire.wire.scsi;

import org.jspecify.annotations.NullMarked;
