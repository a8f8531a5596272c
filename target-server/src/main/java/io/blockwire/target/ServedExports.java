package io.blockwire.target;

import io.blockwire.target.catalog.ExportTable;
import io.blockwire.target.catalog.ExportUpdate;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * All exports of a target: those of the configuration, and one for each managed volume. It passes each change on as an
 * {@link ExportUpdate}. The conductor (control-plane) thread owns it.
 */
final class ServedExports {
    private final Consumer<ExportUpdate> listener;
    private final Map<String, ExportTable.ExportEntry> managed = new LinkedHashMap<>();
    private ExportTable configured = ExportTable.EMPTY;

    ServedExports(Consumer<ExportUpdate> listener) {
        this.listener = listener;
    }

    void onConfigured(ExportTable next) {
        List<ExportTable.ExportEntry> before = all().exports();
        configured = next;
        listener.accept(new ExportUpdate(before, all(), true));
    }

    /** Adds or replaces the export of a managed volume, or removes it if {@code entry} is null. */
    void onManaged(String key, ExportTable.@Nullable ExportEntry entry) {
        ExportTable.ExportEntry before = entry == null ? managed.remove(key) : managed.put(key, entry);
        listener.accept(new ExportUpdate(
                before == null ? List.of() : List.of(before),
                new ExportTable(
                        entry == null ? List.of() : List.of(entry),
                        configured.hosts(),
                        configured.problems(),
                        configured.hostsInDoubt()),
                false));
    }

    /** Returns an update that changes no export, with which a change of the listeners can be applied. */
    ExportUpdate unchanged() {
        return new ExportUpdate(all().exports(), all(), true);
    }

    private ExportTable all() {
        return new ExportTable(
                Stream.concat(configured.exports().stream(), managed.values().stream())
                        .toList(),
                configured.hosts(),
                configured.problems(),
                configured.hostsInDoubt());
    }
}
