/**
 * The state folder, in which a daemon keeps what its next run and other processes need, and the text format of its
 * state files. Start at {@link io.blockwire.target.state.StateDirectory}. docs/state.md lists the files.
 */
@NullMarked
package io.blockwire.target.state;

import org.jspecify.annotations.NullMarked;
