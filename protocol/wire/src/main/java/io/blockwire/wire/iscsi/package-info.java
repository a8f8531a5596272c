/**
 * iSCSI (RFC 7143) and iSER (RFC 7145): headers, names, and the text of logins. Everything is big-endian.
 */
@NullMarked
package io.blockwire.wire.iscsi;

import org.jspecify.annotations.NullMarked;
