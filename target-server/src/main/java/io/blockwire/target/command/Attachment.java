package io.blockwire.target.command;

import io.blockwire.wire.text.Address;

/** A host that is connected to the export with this NQN, through the listener configured as {@code listener}. */
public record Attachment(String host, String nqn, Address listener) {}
