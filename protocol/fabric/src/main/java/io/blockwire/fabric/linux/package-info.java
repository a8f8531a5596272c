/**
 * Linux system calls and native memory. Addresses are plain longs, so that the data path allocates no objects. Start
 * with {@link Memory}, then {@link NativeFunction} for control-plane calls and {@link Downcalls} for data-path calls.
 */
@NullMarked
package io.blockwire.fabric.linux;

import org.jspecify.annotations.NullMarked;
