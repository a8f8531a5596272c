/**
 * Volumes: a store, together with the ordering, durability and reservation rules that apply to every host. A volume
 * knows no protocol. Start at {@link io.blockwire.target.volume.VolumeIo}, which runs one operation.
 */
@NullMarked
package io.blockwire.target.volume;

import org.jspecify.annotations.NullMarked;
