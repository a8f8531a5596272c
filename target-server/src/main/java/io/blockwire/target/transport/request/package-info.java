/**
 * The life cycle of a request on its poller, which every transport shares. Start at {@link
 * io.blockwire.target.transport.request.Connection}.
 */
@NullMarked
package io.blockwire.target.transport.request;

import org.jspecify.annotations.NullMarked;
