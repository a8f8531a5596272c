/**
 * Changing the configuration of a running target. Start at {@link io.blockwire.target.control.Reconfiguration}, which
 * carries out a {@link io.blockwire.target.control.Reload} and reports each difference as a {@link
 * io.blockwire.target.control.Change}.
 */
@NullMarked
package io.blockwire.target.control;

import org.jspecify.annotations.NullMarked;
