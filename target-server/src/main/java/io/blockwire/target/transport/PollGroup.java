package io.blockwire.target.transport;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.net.Checksum;
import io.blockwire.fabric.rdma.RdmaTuning;
import io.blockwire.fabric.rdma.WrStagingArea;
import io.blockwire.target.admission.RateLimitQueue;
import io.blockwire.target.runtime.Placement;
import io.blockwire.target.runtime.Poller;
import io.blockwire.target.transport.request.SlowCommandLog;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** A poller with what all of its connections share, in whichever trust domain. */
public final class PollGroup {
    private static final int INPUT_BYTES = 128 << 10;

    final RateLimitQueue rateLimitQueue;
    final SlowCommandLog slowCommands;
    final WrStagingArea staging;
    final MemorySegment input = Arena.ofAuto().allocate(INPUT_BYTES, Memory.PAGE);
    final Checksum checksum = new Checksum();

    /** The conductor's: what is connected here. */
    int ioQueues;

    int connections;

    private final Poller poller;
    private final Placement.CpuBinding cpuBinding;

    PollGroup(Poller poller, Placement.CpuBinding cpuBinding, RdmaTuning tuning, RateLimitQueue rateLimitQueue) {
        this.poller = poller;
        this.cpuBinding = cpuBinding;
        this.rateLimitQueue = rateLimitQueue;
        slowCommands = new SlowCommandLog(poller);
        staging = new WrStagingArea(tuning.batch(), tuning.signalInterval());
        poller.add(rateLimitQueue);
    }

    public Poller poller() {
        return poller;
    }

    public Placement.CpuBinding cpuBinding() {
        return cpuBinding;
    }
}
