package io.blockwire.initiator.rdma;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.rdma.ProtectionDomain;
import io.blockwire.fabric.rdma.RdmaDevice;
import io.blockwire.fabric.rdma.RdmaProvider;
import io.blockwire.initiator.link.Association;
import io.blockwire.initiator.link.Timing;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.Map;

/** The initiator's RDMA state: one PD for each device, shared by all of its connections. */
public final class RdmaHostTransport implements Resource {
    final Timing timing;

    private final RdmaProvider provider;
    private final Map<RdmaDevice, Domain> domains = new HashMap<>();
    private boolean closed;

    private static final class Domain {
        final ProtectionDomain pd;
        int links;

        Domain(RdmaDevice device) {
            pd = device.allocatePd();
        }
    }

    /** The provider stays the caller's. */
    public RdmaHostTransport(RdmaProvider provider, Timing timing) {
        this.provider = provider;
        this.timing = timing;
    }

    public Association associate(InetSocketAddress remote) {
        return new RdmaAssociation(this, remote, provider.openManager());
    }

    /** It lasts at least until {@code afterLink} is closed. */
    synchronized ProtectionDomain domain(RdmaDevice device, Closer afterLink) {
        if (closed) {
            throw new FabricException("the initiator is closed");
        }
        Domain domain = domains.computeIfAbsent(device, Domain::new);
        domain.links++;
        afterLink.defer(() -> release(domain));
        return domain.pd;
    }

    private synchronized void release(Domain domain) {
        domain.links--;
    }

    /** Lets go of the devices that have gone. Call it about once a second. */
    public synchronized void tend() {
        provider.rescan();
        try (Closer gone = new Closer()) {
            domains.entrySet().removeIf(entry -> {
                boolean unused = entry.getKey().isGone() && entry.getValue().links == 0;
                if (unused) {
                    gone.add(entry.getValue().pd);
                }
                return unused;
            });
        } catch (
                FabricException
                        e) { // A device that has been pulled out takes no orders, and the kernel has freed its PD.
        }
    }

    @Override
    public synchronized void close() {
        closed = true;
        try (Closer all = new Closer()) {
            domains.values().forEach(domain -> all.add(domain.pd));
            domains.clear();
        }
    }
}
