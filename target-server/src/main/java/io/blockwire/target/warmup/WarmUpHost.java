package io.blockwire.target.warmup;

import io.blockwire.fabric.Resource;

/** A host of the warm-up, which is connected to its target. A command that fails throws. One thread owns it. */
interface WarmUpHost extends Resource {
    /** Queues a batch of commands, which the next {@link #await} sends together. */
    void submit(Io[] batch);

    /** Waits for this many responses. */
    void await(int responses);

    /** Sends a keep-alive and a command that the conductor executes, and waits for their responses. */
    void runControlCommands();

    /** Announces an orderly end, where the protocol has the target flush its volumes for that. */
    default void shutDown() {}
}
