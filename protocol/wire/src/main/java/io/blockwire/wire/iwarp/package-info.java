/**
 * The formats of iWARP, which is RDMA over TCP: MPA (RFC 5044 and RFC 6581), DDP (RFC 5041) and RDMAP (RFC 5040). Every
 * integer but the CRC is big-endian. A connection starts with an {@link MpaFrame} in each direction, and then carries
 * {@link Fpdu}s.
 */
@NullMarked
package io.blockwire.wire.iwarp;

import org.jspecify.annotations.NullMarked;
