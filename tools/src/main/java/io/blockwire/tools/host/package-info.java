/**
 * The {@code discover} and {@code info} commands, and code shared by the commands that connect to a target as a host.
 * Start with {@link ConnectOptions}, which creates the initiator for them.
 */
@NullMarked
package io.blockwire.tools.host;

import org.jspecify.annotations.NullMarked;
