package io.blockwire.target.ceph;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.ceph.CephPool;
import io.blockwire.fabric.ceph.CephSettings;
import io.blockwire.fabric.ceph.RbdImage;
import io.blockwire.target.config.RbdSource;
import io.blockwire.target.referral.ReferralTable;
import io.blockwire.target.reservation.Reservations;
import io.blockwire.wire.text.SafeText;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Opens the RBD images of a target, through one {@link CephPoolClient} for each pool. It is thread-safe. Opening an
 * image blocks for as long as Ceph does not answer.
 */
public final class RbdImageOpener {
    private static final Logger LOG = LoggerFactory.getLogger(RbdImageOpener.class);

    /** For this long after a failure to connect, the pool's other images fail at once with the same error. */
    private static final long FAILURE_CACHE_NS = TimeUnit.MILLISECONDS.toNanos(900);

    /** How long closing an image waits for Ceph. No data is lost if Ceph does not answer. */
    private static final long CLOSE_TIMEOUT_MS = 5000;

    private final Function<String, UUID> identities;
    private final ReferralTable referrals;
    private final Executor blocking;

    /** One connector for each combination of Ceph settings, pool and RADOS namespace. */
    private final Map<String, Connector> connectors = new ConcurrentHashMap<>();

    /**
     * An open image that is ready to be served.
     *
     * @param fingerprint identifies the image: it is the same on every gateway, and no other image in any cluster has
     *     the same fingerprint
     */
    public record Image(RbdStore store, Reservations reservations, String fingerprint) {}

    /** The current client of one pool for one Ceph user, and the last failure to connect. */
    private static final class Connector {
        private @Nullable CephPoolClient client;
        private @Nullable FabricException failure;
        private long failedNs;

        /**
         * Returns the pool's client with a reference taken for the caller. Connects first if there is no usable client.
         */
        synchronized CephPoolClient acquire(Supplier<CephPoolClient> connect) {
            if (client != null && client.retain()) {
                return client;
            } else if (failure != null && System.nanoTime() - failedNs < FAILURE_CACHE_NS) {
                throw failure;
            }
            try {
                client = connect.get();
                return client;
            } catch (FabricException e) {
                failure = e;
                failedNs = System.nanoTime();
                throw e;
            }
        }
    }

    /** {@code identities} maps a name to a UUID that stays the same after a restart. */
    public RbdImageOpener(Function<String, UUID> identities, ReferralTable referrals, Executor blocking) {
        this.referrals = referrals;
        this.identities = identities;
        this.blocking = blocking;
    }

    /** Opens an image, and waits until this gateway has joined the pool and read the image's reservations. */
    public Image open(RbdSource source, boolean writable) {
        return open(source, writable, null);
    }

    /**
     * Opens the image of a managed volume. Its write ownership and reservations are stored under the volume's identity
     * and not the image's id, so that they outlast a rollback, which replaces the image.
     */
    public Image openManaged(RbdSource source, UUID identity) {
        return open(source, true, keyOf(identity));
    }

    static String keyOf(UUID identity) {
        return "volume-" + identity;
    }

    /** Opens a snapshot for the target's own reads. It involves no other gateway, and may be open several times. */
    public RbdStore openSnapshot(RbdSource source) {
        try (Closer undo = new Closer()) {
            CephPoolClient client = acquire(source);
            undo.defer(client::release);
            RbdImage image = undo.add(client.pool.openImage(source.image(), source.snapshot()));
            return new RbdStore(
                    image,
                    new WriteOwnership(client.gateway.lease, false),
                    new RbdAllocation(image, client.queries),
                    true,
                    undo.transfer());
        }
    }

    /** Makes this target a gateway of a pool, whether or not it has an image open there. */
    public PoolSession join(RbdSource pool) {
        CephPoolClient client = acquire(pool);
        try (Closer undo = new Closer()) {
            undo.defer(client::release);
            if (client.gateway.joined.handle((_, failure) -> failure != null).join()) {
                throw client.gateway.lease.lossException();
            }
            PoolSession session = new PoolSession(client, pool.namespace());
            Closer _ = undo.transfer();
            return session;
        }
    }

    private CephPoolClient acquire(RbdSource source) {
        CephSettings ceph = source.settings();
        // The gateway's UUID is derived from this text, so its form must not change.
        String connectorKey =
                String.join("\n", ceph.conf(), ceph.user(), ceph.keyring(), source.pool(), source.namespace());
        return connectors
                .computeIfAbsent(connectorKey, _ -> new Connector())
                .acquire(() -> connect(source, connectorKey));
    }

    private Image open(RbdSource source, boolean writable, @Nullable String managedKey) {
        CephPoolClient client = acquire(source);
        Closer resources = new Closer();
        try (Closer undo = new Closer()) {
            undo.defer(() -> closeWithTimeout(resources));
            resources.defer(client::release);
            RbdImage image = resources.add(client.pool.openImage(source.image(), source.snapshot()));
            client.images.add(image);
            resources.defer(() -> client.images.remove(image));
            RbdAllocation allocation = new RbdAllocation(image, client.queries);
            client.allocations.add(allocation);
            resources.defer(() -> client.allocations.remove(allocation));
            ImageOwnership imageOwnership = client.gateway.open(managedKey == null ? image.id() : managedKey, writable);
            resources.defer(() -> client.gateway.close(imageOwnership));
            if (imageOwnership.ready.handle((_, failure) -> failure != null).join()) {
                throw client.gateway.lease.lossException();
            }
            imageOwnership.writeOwnership.tick();
            image.warning().ifPresent(warning -> LOG.warn("{} {}", SafeText.printable(source.toString()), warning));
            String fingerprint = "rbd " + client.pool.fsid() + " " + client.pool.id() + " " + image.id();
            return new Image(
                    new RbdStore(image, imageOwnership.writeOwnership, allocation, managedKey != null, undo.transfer()),
                    imageOwnership.reservations,
                    fingerprint);
        }
    }

    private CephPoolClient connect(RbdSource source, String connectorKey) {
        try (Closer undo = new Closer()) {
            CephPool pool = undo.add(CephPool.open(source.settings(), source.pool(), source.namespace()));
            CephPoolClient client =
                    new CephPoolClient(pool, identities.apply(connectorKey).toString(), referrals);
            Closer _ = undo.transfer();
            return client;
        }
    }

    private void closeWithTimeout(Closer resources) {
        CompletableFuture.runAsync(resources::close, blocking)
                .completeOnTimeout(null, CLOSE_TIMEOUT_MS, TimeUnit.MILLISECONDS)
                .join();
    }
}
