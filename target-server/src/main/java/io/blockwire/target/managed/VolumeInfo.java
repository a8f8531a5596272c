package io.blockwire.target.managed;

import io.blockwire.target.catalog.ExportTable;
import io.blockwire.target.config.Export;
import org.jspecify.annotations.Nullable;

/**
 * A volume as the API reports it. Immutable.
 *
 * @param storage the storage of a managed volume; empty for a configured one
 * @param entry the volume's export and state. For a managed volume that is not served, the entry has the reason
 * @param record null for a configured volume
 * @param operation the operation that is running on the volume, on any gateway, or null
 */
public record VolumeInfo(
        String name,
        String storage,
        Export export,
        ExportTable.VolumeEntry entry,
        @Nullable VolumeRecord record,
        @Nullable JobKind operation) {}
