/** The typed failures of the target. Every other package of the target may use this one. */
@NullMarked
package io.blockwire.target.error;

import org.jspecify.annotations.NullMarked;
