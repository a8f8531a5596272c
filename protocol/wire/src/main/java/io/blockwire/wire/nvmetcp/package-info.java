/**
 * The protocol data units (PDUs) of NVMe/TCP, from the TCP transport binding of NVMe-oF 1.1. {@link Pdu} has the
 * formats. The code that reads and writes them on a socket is in {@code io.blockwire.fabric.nvmetcp}.
 */
@NullMarked
package io.blockwire.wire.nvmetcp;

import org.jspecify.annotations.NullMarked;
