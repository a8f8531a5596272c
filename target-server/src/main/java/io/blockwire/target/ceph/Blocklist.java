package io.blockwire.target.ceph;

import java.util.concurrent.CompletableFuture;

/**
 * Ceph's blocklist: the clients whose requests the OSDs refuse. Gateways fence each other with it. An implementation is
 * thread-safe, and its methods do not block.
 */
interface Blocklist {
    /**
     * Blocklists the client at this address. The future completes once the client is fenced: none of its writes can
     * take effect after any request that this gateway then sends.
     */
    CompletableFuture<Void> add(String client);

    /**
     * Fetches the latest OSD map. The future completes when the guarantee of {@link #add} holds for every client that
     * any gateway has blocklisted so far.
     */
    CompletableFuture<Void> fetchLatest();
}
