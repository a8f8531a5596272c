package io.blockwire.target.transport.rdma;

import io.blockwire.fabric.rdma.WorkCompletion;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterTable;
import io.blockwire.target.telemetry.Counters;
import io.blockwire.target.telemetry.Subject;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Counts the completions that ended a connection, by device and status. It belongs to the conductor. */
final class CompletionErrors {
    private final CounterTable table;
    private final Map<List<String>, Counters> rows = new HashMap<>();

    CompletionErrors(CounterTable table) {
        this.table = table;
    }

    /** Every count is there from the start, or a monitor would miss its first rise. They outlast the device. */
    void onDevice(String device) {
        WorkCompletion.errorLabels().forEach(status -> rowOf(device, status));
    }

    void add(String device, int status) {
        rowOf(device, WorkCompletion.statusLabel(status)).add(Counter.ERRORS, 1);
    }

    private Counters rowOf(String device, String status) {
        return rows.computeIfAbsent(
                List.of(device, status),
                _ -> table.add(Subject.COMPLETION_ERROR, Map.of(Subject.DEVICE_LABEL, device, "status", status)));
    }
}
