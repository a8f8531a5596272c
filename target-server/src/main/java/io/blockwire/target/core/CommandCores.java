package io.blockwire.target.core;

import io.blockwire.target.catalog.ExportTable;
import io.blockwire.target.catalog.ExportUpdate;
import java.util.List;

/**
 * A target's NVMe and SCSI {@link CommandCore}s, driven as one. They serve the same exports and volumes. The conductor
 * owns it.
 */
public final class CommandCores implements CommandCore {
    private final List<CommandCore> cores;
    private final CoreContext context;

    public CommandCores(CoreContext context, List<CommandCore> cores) {
        this.context = context;
        this.cores = cores;
    }

    /**
     * Applies a new configuration. Host settings and volume rate limits are updated first, so that the NVMe and SCSI
     * cores see the new values.
     */
    @Override
    public void update(ExportUpdate update, List<Port> ports) {
        if (update.whole()) {
            context.hostRegistry().update(update.after().hosts());
            context.hostAccess().update(update.after());
        }
        for (ExportTable.ExportEntry entry : update.after().exports()) {
            entry.volumeEntries()
                    .forEach(volume -> volume.setRateLimit(entry.export().rateOf(volume.number())));
        }
        cores.forEach(core -> core.update(update, ports));
    }

    @Override
    public void onPathChange(Port port) {
        cores.forEach(core -> core.onPathChange(port));
    }

    @Override
    public void onPathChange(String nqn, int number) {
        cores.forEach(core -> core.onPathChange(nqn, number));
    }

    @Override
    public void disconnect(String nqn, String cause) {
        cores.forEach(core -> core.disconnect(nqn, cause));
    }

    @Override
    public List<HostAttachment> attachments() {
        return cores.stream().flatMap(core -> core.attachments().stream()).toList();
    }

    @Override
    public void tick() {
        cores.forEach(CommandCore::tick);
    }

    @Override
    public boolean hasTimerDueBy(long ns) {
        return cores.stream().anyMatch(core -> core.hasTimerDueBy(ns));
    }
}
