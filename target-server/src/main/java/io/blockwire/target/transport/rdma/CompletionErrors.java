package io.blockwire.target.transport.rdma;

import io.blockwire.fabric.rdma.WorkCompletion;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterRow;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.telemetry.CounterTable;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Counts the failed work completions that have ended connections, by device and status. The conductor owns it. */
final class CompletionErrors {
    private final CounterTable table;
    private final Map<List<String>, CounterRow> rows = new HashMap<>();

    CompletionErrors(CounterTable table) {
        this.table = table;
    }

    /**
     * Creates a device's error counters at zero, so that a monitoring system sees their first increase. The counters
     * are kept after the device is removed.
     */
    void onDevice(String device) {
        WorkCompletion.errorLabels().forEach(status -> rowOf(device, status));
    }

    void add(String device, int status) {
        rowOf(device, WorkCompletion.statusLabel(status)).add(Counter.ERRORS, 1);
    }

    private CounterRow rowOf(String device, String status) {
        return rows.computeIfAbsent(
                List.of(device, status),
                _ -> table.add(
                        CounterSubject.COMPLETION_ERROR,
                        Map.of(CounterSubject.DEVICE_LABEL, device, "status", status)));
    }
}
