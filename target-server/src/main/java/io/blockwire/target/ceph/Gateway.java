package io.blockwire.target.ceph;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.ceph.SharedMap;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.target.config.Limits;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import java.util.Collection;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * This target as one of a pool's gateways. One thread steps it, and each step reads the board, and writes it with a
 * beat that renews the lease. Once it has lost its seat it is of no more use.
 */
final class Gateway {
    static final long BEAT_NS = TimeUnit.MILLISECONDS.toNanos(250);

    /** While someone waits for it. */
    private static final long EAGER_BEAT_NS = TimeUnit.MILLISECONDS.toNanos(20);

    /** For this long after its lease has lapsed it begins no term. */
    private static final long STEADYING_NS = TimeUnit.SECONDS.toNanos(1);

    /** How long others wait for its I/O to end. A reservation, which may wait for a hand-over, waits twice that. */
    private static final long STUCK_NS = TimeUnit.SECONDS.toNanos(10);

    private static final String FENCED = "another gateway has fenced this one";

    final Lease lease;

    private final Name name;
    private final SharedState board;
    private final Blocklist blocklist;
    private final Peers peers;
    private final LongSupplier clock;
    private final Runnable wake;
    private final Map<String, ImageOwnership> shares = new ConcurrentHashMap<>();
    private int seat = MemberTable.NOBODY;
    private long lapsedNs;
    private long endingNs;
    private long settlingNs;

    /** The version that is reported as seen, and the one that will be once the I/O from before it has ended. */
    private long seen;

    private long seeing;
    private CompletableFuture<?> settling = CompletableFuture.completedFuture(null);

    /**
     * Who it is.
     *
     * @param gateway the same after a restart
     * @param client its address in Ceph, which is never the same again
     */
    record Name(String cluster, String gateway, String client) {}

    /** {@code wake} has the next step come soon. */
    Gateway(Name name, SharedMap map, Blocklist blocklist, LongSupplier clock, Runnable wake) {
        this.name = name;
        this.blocklist = blocklist;
        this.clock = clock;
        this.wake = wake;
        board = new SharedState(map);
        peers = new Peers(board, blocklist);
        lease = new Lease(name.cluster, clock);
    }

    /** Any thread may call it. */
    synchronized ImageOwnership open(String image, boolean writable) {
        ImageOwnership share = new ImageOwnership(image, lease, writable, wake);
        if (lease.isLost()) {
            throw new TargetException(ErrorCode.UNAVAILABLE, lease.loss());
        } else if (shares.putIfAbsent(image, share) != null) {
            throw new TargetException(
                    ErrorCode.IN_USE, "the image is in use by another volume of this target", Errno.EBUSY);
        }
        wake.run();
        return share;
    }

    /** Any thread may call it, once the volume has drained. */
    void close(ImageOwnership share) {
        shares.remove(share.image, share);
        wake.run();
    }

    /** It may block. Returns the nanoseconds until the next. */
    long step() {
        try {
            Map<String, ImageOwnership> open = Map.copyOf(shares);
            board.read(open.keySet());
            checkProgress(open.values(), peers.observe(seat, clock.getAsLong()));
            return seat == MemberTable.NOBODY ? join() : beat(open);
        } catch (FabricException e) {
            lose(e.errno() == Errno.ESHUTDOWN ? new TargetException(ErrorCode.UNAVAILABLE, FENCED) : e);
            return 0;
        }
    }

    /** It may reach the board and not some OSD. Only a fence ends I/O that is stuck, so it falls silent to get one. */
    private void checkProgress(Collection<ImageOwnership> open, long gapNs) {
        endingNs = open.stream().anyMatch(ImageOwnership::isEnding) ? endingNs + gapNs : 0;
        settlingNs = settling.isDone() ? 0 : settlingNs + gapNs;
        if (!peers.isEmpty() && (endingNs > STUCK_NS || settlingNs > 2 * STUCK_NS)) {
            throw new TargetException(
                    ErrorCode.UNAVAILABLE,
                    "its I/O does not end and holds up another gateway, so this one gives up its place");
        }
    }

    /** What ran here before a crash is fenced like any other, since its last writes may still be on their way. */
    private long join() {
        int wanted = board.roster().seatFor(name.gateway);
        if (wanted == MemberTable.NOBODY
                && IntStream.rangeClosed(1, Limits.GATEWAYS).anyMatch(peers::isThriving)) {
            throw new TargetException(
                    ErrorCode.EXHAUSTED, "the pool has " + Limits.GATEWAYS + " gateways, and can have no more");
        } else if (peers.isThriving(wanted)) {
            throw new TargetException(
                    ErrorCode.IN_USE, "another gateway runs with a copy of this one's state folder; give each its own");
        }
        SharedState.Draft draft = board.draft();
        peers.fence(draft, other -> wanted == MemberTable.NOBODY || other == wanted);
        int free = draft.roster.seatFor(name.gateway);
        if (free == MemberTable.NOBODY || !draft.roster.clientAt(free).isEmpty()) {
            return peers.isFencing() ? EAGER_BEAT_NS : BEAT_NS;
        }
        draft.roster.seat(free, name.gateway, name.client);
        seen = board.version();
        seeing = seen;
        seat = board.write(draft, free, seen) ? free : MemberTable.NOBODY;
        return 0;
    }

    private long beat(Map<String, ImageOwnership> open) {
        if (!board.roster().clientAt(seat).equals(name.client)) {
            throw new TargetException(ErrorCode.UNAVAILABLE, FENCED);
        }
        adopt(open.values());
        SharedState.Draft draft = board.draft();
        peers.fence(
                draft,
                other -> open.values().stream()
                        .anyMatch(share -> share.reservations.isBusy()
                                || board.roster().claim(share.image).owner() == other));
        draft.roster.giveUp(seat, image -> !open.containsKey(image));
        for (ImageOwnership share : open.values()) {
            share.plan(draft.roster, seat);
            share.reservations.plan(board, draft, name.client);
        }
        long startNs = clock.getAsLong();
        if (!board.write(draft, seat, seen)) {
            return 0;
        }
        follow(open.values(), startNs);
        boolean busy =
                seen != seeing || peers.isFencing() || open.values().stream().anyMatch(ImageOwnership::isBusy);
        return busy ? EAGER_BEAT_NS : BEAT_NS;
    }

    private void follow(Collection<ImageOwnership> open, long writeBeganNs) {
        boolean lapsed = !lease.isValid();
        long nowNs = clock.getAsLong();
        lapsedNs = lapsed ? nowNs : lapsedNs;
        lease.renew(seat, writeBeganNs, peers.isEmpty());
        AtomicReference<@Nullable CompletableFuture<Void>> shared = new AtomicReference<>();
        Supplier<CompletableFuture<Void>> catchUp =
                () -> requireNonNull(shared.updateAndGet(asked -> asked == null ? blocklist.catchUp() : asked));
        for (ImageOwnership share : open) {
            share.reservations.onWritten(board, peers);
            share.follow(board.roster().claim(share.image), seat, nowNs, catchUp, nowNs - lapsedNs >= STEADYING_NS);
        }
    }

    private void adopt(Collection<ImageOwnership> open) {
        for (ImageOwnership share : open) {
            if (share.reservations.adopt(board) && share.ready.isDone()) {
                settling = CompletableFuture.allOf(settling, share.ownership.settle());
            }
        }
        seeing = board.version();
        seen = settling.isDone() ? seeing : seen;
    }

    synchronized void lose(FabricException cause) {
        lease.lose(String.valueOf(cause.getMessage()));
        shares.values().forEach(share -> share.abandon(cause));
    }

    /** In place of the next step, once all shares are closed. The others then need not wait for its silence. */
    void leave() {
        for (int i = 0; i < Limits.GATEWAYS && seat != MemberTable.NOBODY && !lease.isLost(); i++) {
            board.read(Set.of());
            SharedState.Draft draft = board.draft();
            draft.roster.vacate(seat);
            if (!board.roster().clientAt(seat).equals(name.client) || board.write(draft, seat, seen)) {
                seat = MemberTable.NOBODY;
            }
        }
    }
}
