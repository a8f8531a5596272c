/**
 * The formats of iSCSI (RFC 7143) and iSER (RFC 7145): PDU headers, iSCSI names, and the key=value text of logins.
 * Integers are big-endian. Start with {@link Bhs}.
 */
@NullMarked
package io.blockwire.wire.iscsi;

import org.jspecify.annotations.NullMarked;
