/**
 * SCSI formats that do not depend on a transport: CDBs, LUNs, status and sense. Everything is big-endian.
 */
@NullMarked
package io.blockwire.wire.scsi;

import org.jspecify.annotations.NullMarked;
