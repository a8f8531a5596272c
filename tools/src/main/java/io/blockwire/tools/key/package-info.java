/**
 * The {@code blockwire key} command, which makes TLS keys and DH-HMAC-CHAP keys.
 *
 * <p>Start with {@link KeyCommand}.
 */
@NullMarked
package io.blockwire.tools.key;

import org.jspecify.annotations.NullMarked;
