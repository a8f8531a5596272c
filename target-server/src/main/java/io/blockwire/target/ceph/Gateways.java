package io.blockwire.target.ceph;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.ceph.CephPool;
import io.blockwire.fabric.ceph.CephSettings;
import io.blockwire.fabric.ceph.RbdImage;
import io.blockwire.target.config.RbdSource;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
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

/** Opens a target's images, through one client for each pool. Any thread may use it, and it may block for ever. */
public final class Gateways {
    private static final Logger LOG = LoggerFactory.getLogger(Gateways.class);

    /** For this long a failure to connect stands for the pool's other images too. */
    private static final long FAILURE_STANDS_NS = TimeUnit.MILLISECONDS.toNanos(900);

    /** Nothing is lost if Ceph does not answer a closing. */
    private static final long CLOSE_TIMEOUT_MS = 5000;

    private final Function<String, UUID> identities;
    private final Executor blocking;

    private final Map<String, Door> doors = new ConcurrentHashMap<>();

    /**
     * An image that may be served.
     *
     * @param fingerprint the same on every gateway, and for no other image anywhere
     */
    public record Image(RbdStore store, Reservations reservations, String fingerprint) {}

    /** The way to one pool, as one user. */
    private static final class Door {
        private @Nullable Membership membership;
        private @Nullable FabricException failure;
        private long failedNs;

        synchronized Membership enter(Supplier<Membership> connect) {
            if (membership != null && membership.retain()) {
                return membership;
            } else if (failure != null && System.nanoTime() - failedNs < FAILURE_STANDS_NS) {
                throw failure;
            }
            try {
                membership = connect.get();
                return membership;
            } catch (FabricException e) {
                failure = e;
                failedNs = System.nanoTime();
                throw e;
            }
        }
    }

    /** {@code identities} gives the lasting identity that goes with a name. */
    public Gateways(Function<String, UUID> identities, Executor blocking) {
        this.identities = identities;
        this.blocking = blocking;
    }

    public Image open(RbdSource source, boolean writable) {

        CephSettings ceph = source.settings();
        String door = String.join("\n", ceph.conf(), ceph.user(), ceph.keyring(), source.pool(), source.namespace());
        Membership membership = doors.computeIfAbsent(door, _ -> new Door()).enter(() -> connect(source, door));
        Closer claim = new Closer();
        try (Closer undo = new Closer()) {
            undo.defer(() -> closeInTime(claim));
            claim.defer(membership::release);
            RbdImage image = claim.add(membership.pool.openImage(source.image(), source.snapshot()));
            membership.images.add(image);
            claim.defer(() -> membership.images.remove(image));
            ImageOwnership share = membership.gateway.open(image.id(), writable);
            claim.defer(() -> membership.gateway.close(share));
            if (share.ready.handle((_, failure) -> failure != null).join()) {
                throw new TargetException(ErrorCode.UNAVAILABLE, membership.gateway.lease.loss());
            }
            share.ownership.tick();
            image.warning().ifPresent(warning -> LOG.warn("{} {}", SafeText.printable(source.toString()), warning));
            String fingerprint = "rbd " + membership.pool.fsid() + " " + membership.pool.id() + " " + image.id();
            return new Image(new RbdStore(image, share.ownership, undo.transfer()), share.reservations, fingerprint);
        }
    }

    private Membership connect(RbdSource source, String door) {
        try (Closer undo = new Closer()) {
            CephPool pool = undo.add(CephPool.open(source.settings(), source.pool(), source.namespace()));
            Membership membership = new Membership(pool, identities.apply(door).toString());
            Closer _ = undo.transfer();
            return membership;
        }
    }

    private void closeInTime(Closer claim) {
        CompletableFuture.runAsync(claim::close, blocking)
                .completeOnTimeout(null, CLOSE_TIMEOUT_MS, TimeUnit.MILLISECONDS)
                .join();
    }
}
