package io.blockwire.target.managed;

import io.blockwire.target.catalog.ExportTable;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The target's control plane, as the managed volumes use it. Any thread may call it, and no method blocks. */
public interface ExportPublisher {
    /**
     * Adds or replaces a managed volume's export, or removes it if {@code entry} is null. The future completes when the
     * command cores have the change.
     */
    CompletableFuture<?> publish(String key, ExportTable.@Nullable ExportEntry entry);

    /** Completes when the connections that earlier changes of an export have closed have ended their last command. */
    CompletableFuture<?> whenConnectionsClosed(String export);

    /**
     * Reports the state of the storages.
     *
     * @param incomplete whether a storage may have volumes that are not known, because their records cannot be read
     */
    void publishStorages(List<StorageInfo> storages, boolean incomplete);
}
