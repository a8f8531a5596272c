package io.blockwire.target.admission;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.loop.Fifo;
import jdk.internal.vm.annotation.Contended;
import org.jspecify.annotations.Nullable;

/**
 * What one connection holds of one {@link BufferPool}, and its requests that wait to be allowed more. The connection's
 * poller owns it.
 *
 * <p>A connection that holds nothing may always start one request. Beyond that, the buffers in which it waits for its
 * host to send or take data may reach half of the pool's headroom. Reads that wait for a disk do not count, because the
 * host does not cause that wait: their volume's {@link InflightLimit} bounds them.
 */
@Contended
final class BufferShare extends Fifo.Member<BufferShare> {
    final BufferPool pool;

    private final Fifo<Waiter> waiters = new Fifo<>();
    private HostQuota quota;

    /** The queue of the host's quota or of the pool in which this share waits, if any. */
    private @Nullable WaitQueue<BufferShare> waitsIn;

    /** The bytes of the buffer pool that the connection's requests hold or wait for, except reads at a disk. */
    private long bytesAtHost;

    private int readsAtDisks;

    /** Whether {@link #wakeUp} is running. A request that it resumes may call it again, which must not recurse. */
    private boolean wakingUp;

    BufferShare(BufferPool pool, HostQuota quota) {
        this.pool = pool;
        this.quota = quota;
    }

    void setQuota(HostQuota next) {
        stopWaiting();
        quota = next;
        wakeUp();
    }

    private void stopWaiting() {
        WaitQueue<BufferShare> queue = waitsIn;
        if (queue != null) {
            waitsIn = null;
            queue.remove(this);
            queue.wakeUp();
        }
    }

    /** Moves the waiting requests to {@code withdrawn}, for a connection that is closing. */
    void stop(Fifo<Waiter> withdrawn) {
        waiters.moveTo(withdrawn, _ -> true);
        stopWaiting();
    }

    /** Returns true if the request may {@link #take} buffers now. Otherwise the request is queued. */
    boolean enter(Waiter waiter) {
        if (waiters.isEmpty() && allows(waiter)) {
            return true;
        }
        waiters.add(waiter);
        return false;
    }

    void withdraw(Waiter waiter) {
        waiters.remove(waiter);
    }

    /**
     * Whether the request may take buffers now. If not, and no transfer of this connection will end and wake the share,
     * the share joins the queue of the pool or of the host's quota.
     */
    private boolean allows(Waiter waiter) {
        if (waitsIn != null || (bytesAtHost > 0 && !fitsShare(waiter))) {
            return false;
        } else if (readsAtDisks > 0 && waiter.charge() > pool.headroom()) {
            waitsIn = pool.headroomWaiters;
        } else if (!quota.allows(waiter)) {
            waitsIn = quota.waiters;
        } else {
            return true;
        }
        waitsIn.add(this);
        return false;
    }

    private boolean fitsShare(Waiter waiter) {
        InflightLimit volume = waiter.volumeAwaitingData();
        return 2 * (bytesAtHost + waiter.charge()) <= pool.headroom()
                && (volume == null || volume.hasRoomForWrite(waiter));
    }

    /** Whether the share should leave the pool's queue. */
    boolean fitsHeadroom() {
        Waiter first = waiters.peek();
        return first == null || first.charge() <= pool.headroom();
    }

    /** Whether the share should leave the queue of the host's quota. */
    boolean fitsQuota() {
        Waiter first = waiters.peek();
        return first == null || quota.allows(first);
    }

    /** The queue of the pool or of the host's quota calls this after it has removed the share. */
    void onWoken() {
        waitsIn = null;
        wakeUp();
    }

    /** Resumes the waiting requests that the share and the host's quota now allow. */
    void wakeUp() {
        if (wakingUp || waiters.isEmpty()) {
            return;
        }
        wakingUp = true;
        for (Waiter next = waiters.peek(); next != null && allows(next); next = waiters.peek()) {
            waiters.poll();
            next.resume();
        }
        wakingUp = false;
    }

    /** Charges the request to this share and to its host's quota. Returns false if it must wait for free buffers. */
    boolean take(Waiter waiter) {
        chargeHost(waiter);
        InflightLimit volume = waiter.volumeAwaitingData();
        if (volume != null) {
            volume.addAwaitedBytes(waiter.charge());
        }
        return pool.tryAcquire(waiter);
    }

    /** Records that a read's buffers wait for a disk, and not for the host. */
    void onAtDisk(Waiter waiter) {
        waiter.setAtDisk(true);
        readsAtDisks++;
        unchargeHost(waiter);
    }

    void onBackFromDisk(Waiter waiter) {
        waiter.setAtDisk(false);
        chargeHost(waiter);
        if (--readsAtDisks == 0 && pool.headroomWaiters.equals(waitsIn)) {
            stopWaiting(); // the end of this read's transfer wakes the share
        }
    }

    /** Ends a request's charge: a write has its data, or the host has taken a read's data. */
    void uncharge(Waiter waiter) {
        InflightLimit volume = waiter.volumeAwaitingData();
        if (volume != null) {
            volume.addAwaitedBytes(-waiter.charge());
        }
        unchargeHost(waiter);
    }

    private void chargeHost(Waiter waiter) {
        bytesAtHost += waiter.charge();
        waiter.setQuota(quota);
        quota.charge(waiter.charge());
    }

    private void unchargeHost(Waiter waiter) {
        HostQuota charged = requireNonNull(waiter.quota());
        bytesAtHost -= waiter.charge();
        waiter.setQuota(null);
        charged.uncharge(waiter.charge());
        wakeUp();
    }
}
