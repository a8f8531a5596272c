package io.blockwire.target.transport;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.net.Checksum;
import io.blockwire.fabric.rdma.RdmaTuning;
import io.blockwire.fabric.rdma.WrStagingArea;
import io.blockwire.target.admission.BufferCounters;
import io.blockwire.target.admission.RateLimitQueue;
import io.blockwire.target.runtime.Poller;
import io.blockwire.target.runtime.PollerPlacement;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.transport.request.SlowCommandLog;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;

/**
 * A poller thread, with the objects that all of its connections share, whatever their {@link TrustDomain}. The
 * conductor (control-plane) thread assigns connections to the group, and only the poller uses the shared objects.
 */
public final class PollGroup {

    /** The most bytes that one read from a socket puts into {@link #inputBuffer}. */
    private static final int INPUT_BYTES = 128 << 10;

    final RateLimitQueue rateLimitQueue;
    final BufferCounters bufferCounters;
    final SlowCommandLog slowCommands;
    final WrStagingArea staging;

    /** The buffer that the poller reads its sockets into, one socket at a time. */
    final MemorySegment inputBuffer = Arena.ofAuto().allocate(INPUT_BYTES, Memory.PAGE);

    final Checksum checksum = new Checksum();

    private final Poller poller;
    private final PollerPlacement.CpuBinding cpuBinding;

    /**
     * The number of this poller's connections that carry I/O, and the number of all its connections. Only the conductor
     * (control-plane) thread uses these counts.
     */
    private int ioQueues;

    private int connections;

    /** The number of this poller's connections that carry I/O, by their peer's IP address. */
    private final Map<InetAddress, Integer> ioQueuesByPeer = new HashMap<>();

    PollGroup(Poller poller, PollerPlacement.CpuBinding cpuBinding, RdmaTuning tuning, RateLimitQueue rateLimitQueue) {
        this.poller = poller;
        this.cpuBinding = cpuBinding;
        this.rateLimitQueue = rateLimitQueue;
        slowCommands = new SlowCommandLog(poller);
        staging = new WrStagingArea(tuning.batch(), tuning.signalInterval());
        bufferCounters = new BufferCounters(poller.counters());
        poller.add(rateLimitQueue);
        poller.add(bufferCounters);
    }

    public Poller poller() {
        return poller;
    }

    public PollerPlacement.CpuBinding cpuBinding() {
        return cpuBinding;
    }

    /** Adds {@code change} to the poller's number of connections, and publishes the new number. */
    void countConnections(int change) {
        connections += change;
        poller.counters().set(Counter.CONNECTIONS, connections);
    }

    void countIoQueues(InetAddress peer, int change) {
        ioQueues += change;
        ioQueuesByPeer.merge(peer, change, Integer::sum);
        ioQueuesByPeer.remove(peer, 0);
    }

    /**
     * Orders poll groups by their I/O queues from one peer, and then by all their I/O queues. Admin queues carry almost
     * no load, so they only break ties.
     */
    static Comparator<PollGroup> byLoad(InetAddress peer) {
        return Comparator.<PollGroup>comparingInt(group -> group.ioQueuesByPeer.getOrDefault(peer, 0))
                .thenComparingInt(group -> group.ioQueues)
                .thenComparingInt(group -> group.connections);
    }
}
