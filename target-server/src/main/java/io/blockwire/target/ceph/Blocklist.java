package io.blockwire.target.ceph;

import java.util.concurrent.CompletableFuture;

/**
 * Ceph's blocklist: the clients whose requests the OSDs refuse. Gateways fence each other with it. An implementation is
 * thread-safe, and its methods do not block.
 */
interface Blocklist {
    /**
     * Blocklists the client at this address. Completes when no write of that client can take effect after a request
     * that this gateway sends.
     */
    CompletableFuture<Void> add(String client);

    /**
     * Fetches the latest OSD map. Completes when the guarantee of {@link #add} holds for every client that any gateway
     * has blocklisted so far.
     */
    CompletableFuture<Void> fetchLatest();
}
