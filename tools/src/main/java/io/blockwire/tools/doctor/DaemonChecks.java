package io.blockwire.tools.doctor;

import io.blockwire.fabric.FabricException;
import io.blockwire.target.state.StateDirectory;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.telemetry.CounterTableSnapshot;
import io.blockwire.tools.status.DaemonStatus;
import io.blockwire.wire.text.SafeText;
import io.blockwire.wire.text.Sizes;
import java.util.ArrayList;
import java.util.List;

/**
 * The doctor's checks of a running daemon: volumes that are offline or whose image was deleted, and storages that are
 * offline or nearly full. Stateless.
 */
final class DaemonChecks {
    /** A storage is nearly full with less than this fraction free. The Prometheus alert has the same threshold. */
    private static final double LOW_FREE_FRACTION = 0.1;

    /** Below this fraction, hosts' writes are about to fail. */
    private static final double FULL_FREE_FRACTION = 0.01;

    private DaemonChecks() {}

    /**
     * Runs the checks. Returns no findings if no daemon uses the state folder, or this user may not read the folder.
     */
    static List<Finding> run(StateDirectory state) {
        try {
            DaemonStatus status = DaemonStatus.read(state);
            return status.state() == DaemonStatus.State.RUNNING || status.state() == DaemonStatus.State.UNRESPONSIVE
                    ? of(
                            status.counters(),
                            "blockwire status --state-dir "
                                    + SafeText.shellWord(state.path().toString()))
                    : List.of();
        } catch (FabricException e) {
            return List.of();
        }
    }

    /**
     * Returns the findings for a daemon's counters. Each finding suggests running {@code statusCommand}, the shell
     * command that shows the details.
     */
    static List<Finding> of(CounterTableSnapshot counters, String statusCommand) {
        List<Finding> findings = new ArrayList<>();
        for (CounterTableSnapshot.Row row : counters.rows(CounterSubject.VOLUME)) {
            String name = "volume " + row.label("volume");
            if (row.get(Counter.IMAGE_DELETED) != 0) {
                findings.add(Finding.problem(name + ": " + row.label("problem"), statusCommand));
            } else if (!row.label("problem").isEmpty()) {
                findings.add(Finding.advice(name + " is offline: " + row.label("problem"), statusCommand));
            }
        }
        counters.rows(CounterSubject.STORAGE).forEach(row -> findings.add(ofStorage(row, statusCommand)));
        return findings;
    }

    private static Finding ofStorage(CounterTableSnapshot.Row row, String statusCommand) {
        String name = "storage " + row.label("storage");
        long size = row.get(Counter.SIZE_BYTES);
        long free = row.get(Counter.FREE_BYTES);
        if (!row.label("problem").isEmpty()) {
            return Finding.problem(name + ": " + row.label("problem"), statusCommand);
        } else if (free < 0) {
            return Finding.advice(
                    name + " does not report how full it is; Ceph needs a manager daemon for that", "ceph df");
        }
        String text = name + " has " + Sizes.format(free) + " of " + Sizes.format(size) + " free, for volumes of "
                + Sizes.format(row.get(Counter.PROVISIONED_BYTES));
        return free >= size * LOW_FREE_FRACTION
                ? Finding.ok(text)
                : Finding.problem(
                                text
                                        + "; hosts' writes fail or wait when it is full, so grow it, or"
                                        + " move or delete volumes",
                                statusCommand)
                        .asAdviceUnless(free < size * FULL_FREE_FRACTION);
    }
}
