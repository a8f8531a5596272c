/** {@code blockwire top}: what a daemon is doing now, from its counters. */
@NullMarked
package io.blockwire.tools.top;

import org.jspecify.annotations.NullMarked;
