package io.blockwire.tools.doctor;

import io.blockwire.fabric.FabricException;
import io.blockwire.target.state.StateDirectory;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.CounterSubject;
import io.blockwire.target.telemetry.CounterTableSnapshot;
import io.blockwire.tools.status.DaemonStatus;
import io.blockwire.wire.text.SafeText;
import java.util.ArrayList;
import java.util.List;

/** The doctor's checks of a running daemon: volumes that are offline or whose image was deleted. Stateless. */
final class DaemonChecks {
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
        return findings;
    }
}
