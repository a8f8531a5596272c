package io.blockwire.initiator.rdma;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.rdma.MemoryWindow;
import io.blockwire.fabric.rdma.PathSettings;
import io.blockwire.fabric.rdma.ProtectionDomain;
import io.blockwire.fabric.rdma.RdmaDevice;
import io.blockwire.fabric.rdma.RdmaProvider;
import io.blockwire.initiator.transport.Association;
import io.blockwire.initiator.transport.ClockAndThreads;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * The RDMA state of one host: a PD for each RDMA device, which all connections on that device share. It is thread-safe.
 */
public final class RdmaHostTransport implements Resource {
    final ClockAndThreads clock;

    /** The number of CQs created so far, which spreads them over the interrupt vectors. */
    final AtomicInteger vectors = new AtomicInteger();

    private final RdmaProvider provider;
    private final PathSettings path;
    private final Map<RdmaDevice, SharedPd> pds = new HashMap<>();
    private boolean closed;

    /** An RDMA device's PD, and the number of connections that use it, which the transport's lock guards. */
    static final class SharedPd {
        final ProtectionDomain pd;

        /** Whether memory windows can be allocated in the PD. */
        final boolean hasWindows;

        private int connections;

        private SharedPd(RdmaDevice device) {
            try (Closer undo = new Closer()) {
                pd = undo.add(device.allocatePd());
                hasWindows = MemoryWindow.areUsable(device.info(), pd);
                Closer _ = undo.transfer();
            }
        }
    }

    /** Creates the transport. The caller still owns {@code provider}, and must close it. */
    public RdmaHostTransport(RdmaProvider provider, PathSettings path, ClockAndThreads clock) {
        this.path = path;
        this.provider = provider;
        this.clock = clock;
    }

    public Association associate(InetSocketAddress remote) {
        return new RdmaAssociation(this, remote, provider.openManager(path));
    }

    /** Returns the RDMA device's PD, which stays allocated at least until {@code afterConnection} is closed. */
    synchronized SharedPd acquirePd(RdmaDevice device, Closer afterConnection) {
        if (closed) {
            throw new FabricException("the initiator is closed");
        }
        SharedPd shared = pds.computeIfAbsent(device, SharedPd::new);
        shared.connections++;
        afterConnection.defer(() -> release(shared));
        return shared;
    }

    private synchronized void release(SharedPd shared) {
        shared.connections--;
    }

    /** Rescans the RDMA devices, and frees the unused PDs of devices that were removed. Call it about once a second. */
    public synchronized void releaseRemovedDevices() {
        provider.rescan();
        try (Closer gone = new Closer()) {
            pds.entrySet().removeIf(entry -> {
                boolean unused = entry.getKey().isGone() && entry.getValue().connections == 0;
                if (unused) {
                    gone.add(entry.getValue().pd);
                }
                return unused;
            });
        }
    }

    @Override
    public synchronized void close() {
        closed = true;
        try (Closer all = new Closer()) {
            pds.values().forEach(shared -> all.add(shared.pd));
            pds.clear();
        }
    }
}
