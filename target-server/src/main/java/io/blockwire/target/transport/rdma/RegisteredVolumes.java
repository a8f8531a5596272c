package io.blockwire.target.transport.rdma;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.Numa;
import io.blockwire.fabric.rdma.AccessFlags;
import io.blockwire.fabric.rdma.ProtectionDomain;
import io.blockwire.fabric.rdma.RegisteredMemory;
import io.blockwire.target.ram.RamRegion;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterRow;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The MRs of RAM volumes in one PD, from which reads are sent without a copy. A volume's region is registered when a
 * host first reads it through the PD's device, for local access only. That touches and pins all of its pages, which can
 * take seconds, so a blocking thread does it and the reads are copied meanwhile. The conductor (control-plane) thread
 * owns this object, and pollers call {@link #keysOf}.
 */
final class RegisteredVolumes implements Resource {
    private static final Logger LOG = LoggerFactory.getLogger(RegisteredVolumes.class);

    /** The conductor, and the pool of threads that may block. */
    record Executors(Executor conductor, Executor blocking) {}

    private final ProtectionDomain pd;
    private final String device;
    private final int node;
    private final CounterRow counters;
    private final Executors executors;
    private final Map<RamRegion, Registration> byRegion = new ConcurrentHashMap<>();
    private final List<Registration> registrations = new ArrayList<>();
    private boolean retiring;

    /** One region's MRs. Its monitor keeps {@link #register} and {@link #deregister} apart. */
    private final class Registration {
        private final RamRegion region;
        private final RegisteredMemory memory = new RegisteredMemory();

        /** The same as {@link #memory} once all MRs exist, and until then null. */
        private volatile @Nullable RegisteredMemory keys;

        private boolean holdsRegion;
        private boolean ended;

        // Only the conductor uses these.
        private boolean settled;
        private boolean busy;
        private int countedMrs;

        Registration(RamRegion region) {
            this.region = region;
        }

        /** Returns false if it must be tried again, because the region is dropping pages. */
        synchronized boolean register() {
            if (ended) {
                return true;
            }
            Numa.prefer(node);
            try {
                pd.checkPinningIsUnlimited();
                holdsRegion = region.beginRegistration();
                if (!holdsRegion) {
                    return false;
                }
                // Without write access, Linux may map an untouched page to the shared zero page for good.
                memory.add(pd, region.memory(), AccessFlags.LOCAL_WRITE);
                keys = memory;
            } catch (FabricException e) {
                LOG.warn(
                        "reads of volume {} through {} are copied, which is slower: {}",
                        region.volume(),
                        device,
                        e.getMessage());
                deregister();
            } finally {
                Numa.prefer(Numa.UNKNOWN);
            }
            return true;
        }

        synchronized void deregister() {
            ended = true;
            keys = null;
            try {
                memory.close();
                if (holdsRegion) {
                    holdsRegion = false;
                    region.endRegistration();
                }
            } catch (FabricException e) {
                LOG.error("leak: an MR of {} could not be destroyed ({})", device, e.getMessage());
            }
        }

        void countMrs() {
            RegisteredMemory registered = keys;
            int mrs = registered == null ? 0 : registered.mrCount();
            counters.add(Counter.MRS, mrs - countedMrs);
            countedMrs = mrs;
        }
    }

    /** {@code node} is the NUMA node for pages that the registration is the first to touch. */
    RegisteredVolumes(ProtectionDomain pd, String device, int node, CounterRow counters, Executors executors) {
        this.pd = pd;
        this.device = device;
        this.node = node;
        this.counters = counters;
        this.executors = executors;
    }

    /** Returns the keys of a region, or null if it is not registered. The first call for a region has it registered. */
    @Nullable
    RegisteredMemory keysOf(RamRegion region) {
        Registration known = byRegion.get(region);
        if (known == null) {
            request(new Registration(region));
            return null;
        }
        return known.keys;
    }

    private void request(Registration wanted) {
        if (byRegion.putIfAbsent(wanted.region, wanted) == null) {
            executors.conductor.execute(() -> {
                registrations.add(wanted);
                advance(wanted);
            });
        }
    }

    /** Repeats the registrations that had to wait, and deregisters the regions of closed volumes. */
    void reconcile() {
        for (int i = registrations.size() - 1; i >= 0; i--) {
            advance(registrations.get(i));
        }
    }

    private void advance(Registration each) {
        if (each.busy) {
            return;
        }
        if (retiring || each.region.isFinished()) {
            each.busy = true;
            executors.blocking.execute(() -> {
                each.deregister();
                executors.conductor.execute(() -> forget(each));
            });
        } else if (!each.settled) {
            each.busy = true;
            executors.blocking.execute(() -> {
                boolean settled = each.register();
                executors.conductor.execute(() -> {
                    each.busy = false;
                    each.settled = settled;
                    each.countMrs();
                });
            });
        }
    }

    private void forget(Registration each) {
        each.countMrs();
        registrations.remove(each);
        byRegion.remove(each.region);
    }

    /** Starts to deregister all regions, once the PD has no QP left. Returns whether none is registered any more. */
    boolean retire() {
        retiring = true;
        reconcile();
        return byRegion.isEmpty();
    }

    /** Deregisters the remaining regions on the calling thread. */
    @Override
    public void close() {
        byRegion.values().forEach(Registration::deregister);
    }
}
