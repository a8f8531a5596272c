package io.blockwire.target.transport.rdma;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.pool.Extent;
import io.blockwire.fabric.rdma.AccessFlags;
import io.blockwire.fabric.rdma.DeviceInfo;
import io.blockwire.fabric.rdma.ProtectionDomain;
import io.blockwire.fabric.rdma.RegisteredMemory;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterRow;
import io.blockwire.target.transport.NumaNodePool;

/**
 * A memory pool as one device sees it: the MRs of its first region, and of those added pieces of queue memory that the
 * device uses. The conductor (control-plane) thread owns it, and pollers look up keys.
 */
final class RegisteredPool implements Resource {
    final RegisteredMemory keys = new RegisteredMemory();

    private final NumaNodePool pool;
    private final ProtectionDomain pd;
    private final CounterRow counters;

    /** Whether the device refused the last piece, as it does at the memlock limit. */
    private boolean refused;

    /**
     * Registers the pool's first region, normally for local access only. Some devices, such as iWARP adapters, deliver
     * an RDMA Read's data as a remote write. On those, the buffers for data from hosts get a remotely writable MR of
     * their own.
     */
    RegisteredPool(NumaNodePool pool, ProtectionDomain pd, DeviceInfo device, CounterRow counters) {
        this.pool = pool;
        this.pd = pd;
        this.counters = counters;
        Extent first = pool.memory().firstRegion();
        Extent inbound = pool.memory().inbound();
        try (Closer undo = new Closer()) {
            undo.add(keys);
            if (device.readNeedsRemoteWrite()) {
                register(new Extent(first.address(), inbound.address() - first.address()), AccessFlags.LOCAL_WRITE);
                register(inbound, AccessFlags.LOCAL_WRITE | AccessFlags.REMOTE_WRITE);
            } else {
                register(first, AccessFlags.LOCAL_WRITE);
            }
            Closer _ = undo.transfer();
        }
    }

    private void register(Extent memory, int access) {
        int before = keys.mrCount();
        keys.add(pd, memory, access);
        counters.add(Counter.MRS, keys.mrCount() - before);
    }

    /**
     * Reserves registered queue memory, and adds its release to {@code undo}. Throws if the pool is exhausted, or if
     * the device cannot register a new piece.
     */
    Extent reserve(long bytes, Closer undo) {
        Extent memory = pool.reserve(bytes);
        if (memory == null) {
            throw new TargetException(
                    ErrorCode.EXHAUSTED, "the target is out of memory for receive buffers; " + pool.capacityAdvice());
        }
        undo.defer(() -> pool.release(memory));
        if (!keys.contains(memory.address())) {
            refused = true;
            register(pool.memory().queues().pieceOf(memory), AccessFlags.LOCAL_WRITE);
            refused = false;
        }
        return memory;
    }

    /** Returns how many more calls of {@link #reserve} can be expected to succeed. */
    long countReservable(long bytes) {
        long inPool = pool.countReservable(bytes);
        return refused
                ? Math.min(
                        inPool, pool.memory().queues().countReservable(bytes, piece -> keys.contains(piece.address())))
                : inPool;
    }

    /** Counts on growth again after a refusal, because the operator may have raised the limit meanwhile. */
    void forgetRefusal() {
        refused = false;
    }

    @Override
    public void close() {
        counters.add(Counter.MRS, -keys.mrCount());
        keys.close();
    }
}
