package io.blockwire.target.transport;

import io.blockwire.target.catalog.ExportTable;
import io.blockwire.target.core.Attachment;
import io.blockwire.target.core.CoreContext;
import io.blockwire.target.core.HostRegistry;
import io.blockwire.target.core.Port;
import io.blockwire.target.nvme.NvmeService;
import io.blockwire.target.scsi.ScsiService;
import java.util.List;
import java.util.stream.Stream;

/** The two command cores, which serve the same volumes. They belong to the conductor. */
public record Cores(NvmeService nvme, ScsiService scsi, HostRegistry hostRegistry) {
    public static Cores of(int queueDepth, CoreContext context) {
        return new Cores(
                new NvmeService(queueDepth, context), new ScsiService(queueDepth, context), context.hostRegistry());
    }

    /** Serves this from now on. Hosts that it does not concern notice nothing. */
    public void update(ExportTable exportTable, List<Port> ports) {
        hostRegistry.update(exportTable.hosts());
        for (ExportTable.ExportEntry exportEntry : exportTable.exports()) {
            exportEntry
                    .volumeEntries()
                    .forEach(volumeEntry ->
                            volumeEntry.limitTo(exportEntry.export().rateOf(volumeEntry.number())));
        }
        nvme.update(exportTable, ports);
        scsi.update(exportTable, ports);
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
