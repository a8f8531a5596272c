package io.blockwire.target.core;

import io.blockwire.wire.text.Address;

/**
 * A controller or session of a host with the export that has this NQN, through the listener configured as {@code
 * listener}.
 *
 * @param session its number and its peer, for people
 */
public record Attachment(String host, String nqn, Address listener, boolean authenticated, String session) {
    @Override
    public String toString() {
        return session + " (" + host + " at " + nqn + ")";
    }
}
