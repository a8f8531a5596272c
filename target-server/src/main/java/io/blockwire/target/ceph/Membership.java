package io.blockwire.target.ceph;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.ceph.CephPool;
import io.blockwire.fabric.ceph.RbdImage;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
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

/** A client of one pool, with the threads that keep its gateway's seat and follow the sizes of its images. */
final class Membership implements Blocklist {
    private static final Logger LOG = LoggerFactory.getLogger(Membership.class);

    final CephPool pool;
    final Gateway gateway;
    final Set<RbdImage> images = ConcurrentHashMap.newKeySet();

    /** What may block for as long as Ceph is away, and so must not hold up a beat. */
    private final ExecutorService errands = Executors.newThreadPerTaskExecutor(
            Thread.ofPlatform().name("bw-ceph").daemon().factory());

    private final Semaphore wakes = new Semaphore(0);
    private final CompletableFuture<Void> ended = new CompletableFuture<>();
    private int users = 1;

    /** Takes over the pool. The caller is its first user. */
    Membership(CephPool pool, String identity) {
        this.pool = pool;
        gateway = new Gateway(
                new Gateway.Name(pool.fsid(), identity, pool.address()),
                pool.openSharedMap(SharedState.OBJECT),
                this,
                System::nanoTime,
                wakes::release);
        errands.execute(this::measure);
        Thread.ofPlatform().name("bw-gateway").daemon().start(this::run);
    }

    private void run() {
        try {
            while (isInUse() && !gateway.lease.isLost()) {
                wakes.drainPermits();
                boolean _ = wakes.tryAcquire(gateway.step(), TimeUnit.NANOSECONDS);
            }
            gateway.leave();
        } catch (FabricException e) {
            LOG.info("the other gateways will have to fence this one: {}", e.getMessage());
        } catch (InterruptedException | RuntimeException e) {
            LOG.error("the gateway's thread has died", e);
            gateway.lose(new TargetException(ErrorCode.SYSTEM, "its gateway has failed"));
        } finally {
            ended.complete(null);
        }
    }

    private void measure() {
        while (!ended.isDone()) {
            LockSupport.parkNanos(Gateway.BEAT_NS);
            for (RbdImage image : images) {
                try {
                    image.refreshSize();
                } catch (FabricException e) {
                    LOG.debug("{}", e.getMessage()); // its I/O fails too, and that is reported
                }
            }
        }
    }

    @Override
    public CompletableFuture<Void> add(String client) {
        return runAside(() -> pool.blocklist(client));
    }

    @Override
    public CompletableFuture<Void> catchUp() {
        return runAside(pool::waitForLatestOsdMap);
    }

    private CompletableFuture<Void> runAside(Runnable errand) {
        return CompletableFuture.runAsync(errand, errands).whenComplete((_, _) -> wakes.release());
    }

    private synchronized boolean isInUse() {
        return users > 0;
    }

    /** False if it is of no more use. */
    synchronized boolean retain() {
        boolean usable = users > 0 && !gateway.lease.isLost();
        users += usable ? 1 : 0;
        return usable;
    }

    /** For the last user it leaves the pool, which may block. */
    void release() {
        synchronized (this) {
            if (--users > 0) {
                return;
            }
        }
        wakes.release();
        ended.join();
        errands.close();
        pool.close();
    }
}
