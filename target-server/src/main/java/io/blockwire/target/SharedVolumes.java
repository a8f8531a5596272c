package io.blockwire.target;

import io.blockwire.target.catalog.Lineup;
import io.blockwire.target.command.Surroundings;
import io.blockwire.target.telemetry.Trace;
import io.blockwire.target.transport.Cores;
import io.blockwire.target.volume.Tenure;
import io.blockwire.target.volume.Volume;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Tells hosts and the operator what the other gateways have done to the volumes in Ceph. It is the conductor's. */
final class SharedVolumes {
    private static final Logger LOG = LoggerFactory.getLogger(SharedVolumes.class);

    private final Cores cores;
    private final Surroundings surroundings;
    private final Trace trace;
    private List<Entry> entries = List.of();

    private record Entry(String nqn, Lineup.Unit unit, Tenure tenure) {}

    SharedVolumes(Cores cores, Surroundings surroundings, Trace trace) {
        this.cores = cores;
        this.surroundings = surroundings;
        this.trace = trace;
    }

    /** Call it before the cores get the lineup: what a fenced volume's hosts sent must never reach its successor. */
    void show(Lineup lineup) {
        tick();
        entries = new ArrayList<>();
        for (Lineup.Offer offer : lineup.offers()) {
            offer.units().forEach(unit -> add(offer.export().nqn(), unit));
        }
    }

    private void add(String nqn, Lineup.Unit unit) {
        Volume volume = unit.volume();
        Tenure tenure = volume == null ? null : volume.tenure();
        if (volume != null && tenure != null) {
            entries.add(new Entry(nqn, unit, tenure));
            volume.reservations()
                    .onRemoteChange(notices -> surroundings
                            .controlPlane()
                            .execute(() -> surroundings.audience().tell(nqn, unit.number(), notices)));
        }
    }

    /** Call it ten times a second. */
    void tick() {
        for (Entry entry : entries) {
            if (entry.tenure.tick()) {
                announce(entry);
            }
        }
        for (Entry entry :
                entries.stream().filter(each -> each.tenure.lease().isLost()).toList()) {
            cores.nvme().disconnect(entry.nqn, entry.tenure.lease().loss());
            cores.scsi().disconnect(entry.nqn, entry.tenure.lease().loss());
        }
    }

    private void announce(Entry entry) {
        cores.nvme().onPathChange(entry.nqn);
        cores.scsi().onPathChange(entry.nqn, entry.unit.number());
        String text = switch (entry.tenure.shown()) {
            case OPTIMIZED -> "hosts are to prefer this gateway";
            case NON_OPTIMIZED -> "hosts are to prefer another gateway";
            case INACCESSIBLE ->
                entry.tenure.lease().isLost()
                        ? "hosts must use another gateway"
                        : "Ceph does not answer, so hosts are to try another gateway";
        };
        LOG.info("volume {}: {}", entry.unit.name(), text);
        trace.add(new Trace.Event(Instant.now(), Trace.Kind.VOLUME, "", "", entry.unit.name(), text));
    }
}
