/** The client of the daemon's API, on its socket or over the network, and the options that choose the daemon. */
@NullMarked
package io.blockwire.tools.client;

import org.jspecify.annotations.NullMarked;
