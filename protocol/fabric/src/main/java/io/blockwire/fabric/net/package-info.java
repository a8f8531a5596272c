/**
 * Non-blocking TCP for NVMe/TCP, iSCSI and software iWARP, with no allocation on the data path. Start with
 * {@link TcpSocket}. {@link FrameReader} parses a socket's input, {@link SocketOutputQueue} gathers its output, and
 * {@link Checksum} computes digests.
 */
@NullMarked
package io.blockwire.fabric.net;

import org.jspecify.annotations.NullMarked;
