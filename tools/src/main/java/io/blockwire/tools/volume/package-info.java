/**
 * The commands for managed volumes: {@code blockwire volume}, {@code snapshot}, {@code storage} and {@code job}. Each
 * is a client of the daemon's API. Start at {@link io.blockwire.tools.volume.VolumeCommand}.
 */
@NullMarked
package io.blockwire.tools.volume;

import org.jspecify.annotations.NullMarked;
