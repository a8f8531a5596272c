/**
 * The warm-up of a daemon that has just started: it has the JIT compilers compile the I/O path before hosts need it.
 * Start at {@link io.blockwire.target.warmup.WarmUp}. The hosts in this package are not initiators for general use.
 * They trust their target, look at no data, and do as little as they can, because they compete with the compilers for
 * CPU.
 */
@NullMarked
package io.blockwire.target.warmup;

import org.jspecify.annotations.NullMarked;
