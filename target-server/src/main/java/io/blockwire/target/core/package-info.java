/**
 * The seam between a transport and a command core: all that the request life cycle knows of a command.
 */
@NullMarked
package io.blockwire.target.core;

import org.jspecify.annotations.NullMarked;
