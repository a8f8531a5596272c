/** {@code blockwire trace}: what has happened to a daemon, over all of its runs. */
@NullMarked
package io.blockwire.tools.trace;

import org.jspecify.annotations.NullMarked;
