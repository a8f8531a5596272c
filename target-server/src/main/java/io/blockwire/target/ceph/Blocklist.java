package io.blockwire.target.ceph;

import java.util.concurrent.CompletableFuture;

/** Ceph's list of the clients that it no longer listens to. */
interface Blocklist {
    /** Completes when nothing that the client sent can land after something that we send. */
    CompletableFuture<Void> add(String client);

    /** Completes when the same holds for each client that anyone has added so far. */
    CompletableFuture<Void> catchUp();
}
