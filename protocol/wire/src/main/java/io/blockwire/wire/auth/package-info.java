/**
 * Authentication: DH-HMAC-CHAP for NVMe (NVMe 2.0, "DH-HMAC-CHAP Protocol") and CHAP for iSCSI (RFC 7143, 12.1.3), with
 * their secrets, messages and cryptography, and the keys and identities of NVMe/TCP's TLS. This code allocates on the
 * heap, so it never runs on the target's poller (I/O) threads.
 *
 * <p>Start with {@link DhchapTarget}, {@link ChapTarget} or {@link TlsKey}.
 */
@NullMarked
package io.blockwire.wire.auth;

import org.jspecify.annotations.NullMarked;
