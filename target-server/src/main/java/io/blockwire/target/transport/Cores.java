package io.blockwire.target.transport;

import io.blockwire.target.catalog.Lineup;
import io.blockwire.target.command.Attachment;
import io.blockwire.target.command.Port;
import io.blockwire.target.command.Surroundings;
import io.blockwire.target.command.Tenants;
import io.blockwire.target.nvme.NvmeService;
import io.blockwire.target.scsi.ScsiService;
import java.util.List;
import java.util.stream.Stream;

/** The two command cores, which serve the same volumes. They belong to the conductor. */
public record Cores(NvmeService nvme, ScsiService scsi, Tenants tenants) {
    public static Cores of(int queueDepth, Surroundings surroundings) {
        return new Cores(
                new NvmeService(queueDepth, surroundings),
                new ScsiService(queueDepth, surroundings),
                surroundings.tenants());
    }

    /** Serves this from now on. Hosts that it does not concern notice nothing. */
    public void update(Lineup lineup, List<Port> ports) {
        tenants.update(lineup.hosts());
        for (Lineup.Offer offer : lineup.offers()) {
            offer.units().forEach(unit -> unit.limitTo(offer.export().rateOf(unit.number())));
        }
        nvme.update(lineup, ports);
        scsi.update(lineup, ports);
    }

    /** The port's state has changed. */
    void onPathChange(Port port) {
        nvme.onPathChange(port);
        scsi.onPathChange(port);
    }

    public List<Attachment> attachments() {
        return Stream.concat(nvme.attachments().stream(), scsi.attachments().stream())
                .toList();
    }
}
