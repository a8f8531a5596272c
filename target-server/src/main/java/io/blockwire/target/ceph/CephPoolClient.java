package io.blockwire.target.ceph;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.ceph.CephPool;
import io.blockwire.fabric.ceph.RbdImage;
import io.blockwire.fabric.ceph.SharedMap;
import io.blockwire.fabric.linux.ThreadFactories;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import io.blockwire.target.referral.ReferralTable;
import java.util.Iterator;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A reference-counted Ceph client of one pool, with the threads that run its {@link Gateway}, poll the sizes of its
 * images and exchange listeners with the other gateways. It is thread-safe.
 */
final class CephPoolClient implements Blocklist {
    private static final Logger LOG = LoggerFactory.getLogger(CephPoolClient.class);

    /** The least time between two measurements of one image's allocated bytes, in polls of the images' sizes. */
    private static final int POLLS_BETWEEN_MEASUREMENTS = 20;

    /** The time between two exchanges of listeners with the other gateways, in heartbeat intervals. */
    private static final int POLLS_BETWEEN_EXCHANGES = 4;

    /** Further queries of which blocks are allocated wait, so that hosts cannot make the target start threads. */
    private static final int QUERY_THREADS = 4;

    final CephPool pool;

    /** The object that the pool's gateways share. */
    final SharedMap sharedMap;

    /** Runs the queries of {@link RbdAllocation}. */
    final ExecutorService queries =
            Executors.newFixedThreadPool(QUERY_THREADS, ThreadFactories.unpinned("bw-ceph-query-"));

    /** The allocation of each open image. They are measured in turn. */
    final Set<RbdAllocation> allocations = ConcurrentHashMap.newKeySet();

    final Gateway gateway;

    /** The open images, whose sizes are polled. */
    final Set<RbdImage> images = ConcurrentHashMap.newKeySet();

    /** Runs the calls that may block for as long as Ceph is unreachable, so that they cannot delay a heartbeat. */
    private final ExecutorService blockingCalls = Executors.newThreadPerTaskExecutor(
            Thread.ofPlatform().name("bw-ceph").daemon().factory());

    private final Semaphore wakeUps = new Semaphore(0);

    /** Completes when the gateway's thread has ended. */
    private final CompletableFuture<Void> ended = new CompletableFuture<>();

    private int references = 1;

    /** Takes ownership of {@code pool}. The caller holds the first reference. {@code uuid} names the gateway. */
    CephPoolClient(CephPool pool, String uuid, ReferralTable referrals) {
        this.pool = pool;
        sharedMap = pool.openSharedMap(SharedGatewayState.OBJECT);
        gateway = new Gateway(
                new Gateway.Identifiers(pool.fsid(), uuid, pool.address()),
                sharedMap,
                this,
                System::nanoTime,
                wakeUps::release);
        blockingCalls.execute(this::refreshSizes);
        blockingCalls.execute(this::measureAllocations);
        blockingCalls.execute(() -> exchangeListeners(new SharedListeners(sharedMap, pool.address(), referrals)));
        Thread.ofPlatform().name("bw-gateway").daemon().start(this::run);
    }

    private void run() {
        try {
            while (isInUse() && !gateway.lease.isLost()) {
                wakeUps.drainPermits();
                boolean _ = wakeUps.tryAcquire(gateway.step(), TimeUnit.NANOSECONDS);
            }
            gateway.leave();
        } catch (FabricException e) {
            LOG.info(
                    "this gateway could not leave its Ceph pool, so the other gateways will fence it: {}",
                    e.getMessage());
        } catch (InterruptedException | RuntimeException e) {
            LOG.error("the thread that sends this gateway's heartbeats to Ceph has died", e);
            gateway.loseLease(
                    new TargetException(ErrorCode.SYSTEM, "this gateway's heartbeat thread has died; see the log"));
        } finally {
            ended.complete(null);
        }
    }

    private void refreshSizes() {
        while (!ended.isDone()) {
            LockSupport.parkNanos(Gateway.HEARTBEAT_NS);
            for (RbdImage image : images) {
                try {
                    image.refreshSize();
                } catch (FabricException e) {
                    LOG.debug("{}", e.getMessage()); // the image's I/O fails too, and reports the error
                }
            }
        }
    }

    private void exchangeListeners(SharedListeners listeners) {
        for (long poll = 0; !ended.isDone(); poll++) {
            try {
                if (poll % POLLS_BETWEEN_EXCHANGES == 1) {
                    listeners.exchange();
                }
            } catch (FabricException e) {
                LOG.debug("{}", e.getMessage()); // the heartbeat fails too, and reports the error
            }
            LockSupport.parkNanos(Gateway.HEARTBEAT_NS);
        }
        listeners.close();
    }

    /** Measures one image at each poll, so that the cost does not grow with the number of images. */
    private void measureAllocations() {
        while (!ended.isDone()) {
            Iterator<RbdAllocation> round = List.copyOf(allocations).iterator();
            for (int poll = 0; !ended.isDone() && (round.hasNext() || poll < POLLS_BETWEEN_MEASUREMENTS); poll++) {
                if (round.hasNext()) {
                    round.next().measure();
                }
                LockSupport.parkNanos(Gateway.HEARTBEAT_NS);
            }
        }
    }

    @Override
    public CompletableFuture<Void> add(String client) {
        return runBlocking(() -> pool.blocklist(client));
    }

    @Override
    public CompletableFuture<Void> fetchLatest() {
        return runBlocking(pool::waitForLatestOsdMap);
    }

    private CompletableFuture<Void> runBlocking(Runnable call) {
        return CompletableFuture.runAsync(call, blockingCalls).whenComplete((_, _) -> wakeUps.release());
    }

    private synchronized boolean isInUse() {
        return references > 0;
    }

    /**
     * Takes a reference. Returns false, and takes none, if the client is closed or its gateway has lost its
     * {@link Lease}.
     */
    synchronized boolean retain() {
        boolean usable = references > 0 && !gateway.lease.isLost();
        references += usable ? 1 : 0;
        return usable;
    }

    /**
     * Drops a reference. After the last reference, this gateway leaves the pool's member table and the Ceph client is
     * closed, which may block.
     */
    void release() {
        synchronized (this) {
            if (--references > 0) {
                return;
            }
        }
        wakeUps.release();
        ended.join();
        blockingCalls.close();
        queries.close();
        pool.close();
    }
}
