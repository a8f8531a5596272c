package io.blockwire.target.api;

import io.blockwire.target.catalog.ExportTable;
import io.blockwire.target.control.Reload;
import io.blockwire.target.managed.StorageInfo;
import java.util.List;
import java.util.Set;

/** The daemon's reloading of its configuration, as the API uses it. */
public interface Reloads {
    /** The options of {@code blockwire reload}. {@code accepted} holds the volumes named with {@code --accept}. */
    record Options(boolean dryRun, boolean force, Set<String> accepted) {}

    /**
     * What a reload has done or, in a dry run, would do.
     *
     * @param disconnected a printable line for each controller or session that is disconnected
     * @param warnings a line for each setting that is valid but probably unintended
     * @param offline the configured volumes that are offline afterwards
     * @param offlineStorages the storages that are offline afterwards
     * @param problems a line for each removed volume that could not be closed, or whose store could not be reopened
     */
    record Report(
            List<Reload.Change> changes,
            List<String> disconnected,
            List<String> warnings,
            List<ExportTable.VolumeEntry> offline,
            List<StorageInfo> offlineStorages,
            List<String> problems) {}

    /** Reloads, which may block. If it throws, nothing has changed. {@code caller} is a token's name, for the trace. */
    Report reload(Options options, String caller);

    /** Waits until {@code blockwire status} and {@code blockwire trace} show all changes so far. */
    void publish();
}
