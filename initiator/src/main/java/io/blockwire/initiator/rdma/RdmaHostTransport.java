package io.blockwire.initiator.rdma;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.rdma.ProtectionDomain;
import io.blockwire.fabric.rdma.RdmaDevice;
import io.blockwire.fabric.rdma.RdmaProvider;
import io.blockwire.initiator.transport.Association;
import io.blockwire.initiator.transport.ClockAndThreads;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.Map;

/**
 * The RDMA state of one host: a PD for each RDMA device, which all connections on that device share. It is thread-safe.
 */
public final class RdmaHostTransport implements Resource {
    final ClockAndThreads clock;

    private final RdmaProvider provider;
    private final Map<RdmaDevice, SharedPd> pds = new HashMap<>();
    private boolean closed;

    /** An RDMA device's PD, and the number of connections that use it. */
    private static final class SharedPd {
        final ProtectionDomain pd;
        int connections;

        SharedPd(RdmaDevice device) {
            pd = device.allocatePd();
        }
    }

    /** Creates the transport. The caller still owns {@code provider}, and must close it. */
    public RdmaHostTransport(RdmaProvider provider, ClockAndThreads clock) {
        this.provider = provider;
        this.clock = clock;
    }

    public Association associate(InetSocketAddress remote) {
        return new RdmaAssociation(this, remote, provider.openManager());
    }

    /** Returns the RDMA device's PD, which stays allocated at least until {@code afterConnection} is closed. */
    synchronized ProtectionDomain acquirePd(RdmaDevice device, Closer afterConnection) {
        if (closed) {
            throw new FabricException("the initiator is closed");
        }
        SharedPd shared = pds.computeIfAbsent(device, SharedPd::new);
        shared.connections++;
        afterConnection.defer(() -> release(shared));
        return shared.pd;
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
        } catch (FabricException e) {
            // Ignore the error: calls on a removed device fail, and the kernel has already freed its PD.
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
