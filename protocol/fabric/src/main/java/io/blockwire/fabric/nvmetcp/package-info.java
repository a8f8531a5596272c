/**
 * NVMe/TCP framing, shared by the target and the initiator. {@link PduReader} parses PDUs from a socket and
 * {@link PduWriter} queues PDUs for sending. Both handle digests and padding.
 */
@NullMarked
package io.blockwire.fabric.nvmetcp;

import org.jspecify.annotations.NullMarked;
