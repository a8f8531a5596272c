/**
 * Accessors for the fields of wire structures, with the byte order spelled out. The subpackages hold one protocol's
 * formats each, and use {@link LittleEndian} (NVMe) or {@link BigEndian} (SCSI, iSCSI and iWARP).
 */
@NullMarked
package io.blockwire.wire;

import org.jspecify.annotations.NullMarked;
