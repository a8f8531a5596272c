package io.blockwire.target.ceph;

import io.blockwire.fabric.Resource;
import io.blockwire.fabric.ceph.CephPool;
import io.blockwire.fabric.ceph.SharedMap;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import java.util.Set;
import java.util.UUID;
import java.util.function.Function;

/**
 * This target's membership among the gateways of a pool, as a storage uses it. It lasts until it is closed or the
 * gateway's lease is lost. Thread-safe. Unless a method says otherwise, it blocks for as long as Ceph does not answer.
 */
public final class PoolSession implements Resource {
    /** The object with the records of the pool's managed volumes. Releases without such volumes never read it. */
    public static final String VOLUMES_OBJECT = "blockwire.volumes";

    private final CephPoolClient client;
    private final SharedMap volumes;
    private final String poolId;

    /** Takes over one reference to {@code client}. */
    PoolSession(CephPoolClient client, String namespace) {
        this.client = client;
        volumes = client.pool.openSharedMap(VOLUMES_OBJECT);
        poolId = "rbd " + client.pool.fsid() + " " + client.pool.id() + " " + namespace;
    }

    /** Returns a text that identifies the pool and namespace on every gateway. It does not block. */
    public String poolId() {
        return poolId;
    }

    /** Returns this gateway's Ceph client address. It does not block. */
    public String address() {
        return client.pool.address();
    }

    /** Returns the gateway's lease. It does not block. */
    public Lease lease() {
        return client.gateway.lease;
    }

    /** Runs calls into Ceph, during which the client stays open even if this session is closed. */
    public <T> T call(Function<CephPool, T> work) {
        if (!client.retain()) {
            throw lease().isLost()
                    ? lease().lossException()
                    : new TargetException(ErrorCode.UNAVAILABLE, "the storage has been closed");
        }
        try {
            return work.apply(client.pool);
        } finally {
            client.release();
        }
    }

    /** Runs calls on the omap of {@link #VOLUMES_OBJECT}. */
    public <T> T onVolumes(Function<SharedMap, T> work) {
        return call(_ -> work.apply(volumes));
    }

    /** Returns the client addresses of the pool's gateways. Any other client has left, or has been fenced. */
    public Set<String> activeClients() {
        return call(_ -> SharedGatewayState.readActiveClients(client.sharedMap));
    }

    /** Has a silent gateway fenced as soon as its lease expires, until the result is closed. It does not block. */
    public Resource waitForPeers() {
        client.gateway.waitingForPeers.incrementAndGet();
        return client.gateway.waitingForPeers::decrementAndGet;
    }

    /** Removes the reservations of a managed volume that has left the pool. */
    public void removeReservations(UUID identity) {
        call(_ -> {
            SharedGatewayState.removeReservations(client.sharedMap, RbdImageOpener.keyOf(identity));
            return true;
        });
    }

    @Override
    public void close() {
        client.release();
    }
}
