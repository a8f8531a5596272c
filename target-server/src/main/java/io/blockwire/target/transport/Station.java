package io.blockwire.target.transport;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.net.Checksum;
import io.blockwire.fabric.rdma.SendStaging;
import io.blockwire.fabric.rdma.Tuning;
import io.blockwire.target.command.Pacer;
import io.blockwire.target.runtime.Placement;
import io.blockwire.target.runtime.Poller;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** A poller with what all of its connections share, in whichever trust domain. */
public final class Station {
    private static final int INPUT_BYTES = 128 << 10;

    final Pacer pacer;
    final SlowCommands slow;
    final SendStaging staging;
    final MemorySegment input = Arena.ofAuto().allocate(INPUT_BYTES, Memory.PAGE);
    final Checksum checksum = new Checksum();

    /** The conductor's: what is connected here. */
    int ioQueues;

    int connections;

    private final Poller poller;
    private final Placement.Seat seat;

    Station(Poller poller, Placement.Seat seat, Tuning tuning, Pacer pacer) {
        this.poller = poller;
        this.seat = seat;
        this.pacer = pacer;
        slow = new SlowCommands(poller);
        staging = new SendStaging(tuning.batch(), tuning.signalInterval());
        poller.add(new Poller.Source() {
            @Override
            public int poll() {
                return pacer.poll();
            }

            @Override
            public int sleepMs() {
                return pacer.sleepMs();
            }
        });
    }

    public Poller poller() {
        return poller;
    }

    public Placement.Seat seat() {
        return seat;
    }
}
