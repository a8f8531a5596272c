/**
 * {@code blockwire top}: a live view of a daemon's volumes, hosts and pollers, computed from its counter file. Start
 * with {@link TopCommand}.
 */
@NullMarked
package io.blockwire.tools.top;

import org.jspecify.annotations.NullMarked;
