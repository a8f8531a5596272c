/** DH-HMAC-CHAP and CHAP: their secrets, messages and arithmetic. It allocates, and belongs to no poller. */
@NullMarked
package io.blockwire.wire.auth;

import org.jspecify.annotations.NullMarked;
