/**
 * NVMe/TCP framing, which target and initiator share: PDUs in and out of a socket, with their digests and padding.
 */
@NullMarked
package io.blockwire.fabric.nvmetcp;

import org.jspecify.annotations.NullMarked;
