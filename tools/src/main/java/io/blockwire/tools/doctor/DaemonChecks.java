package io.blockwire.tools.doctor;

import io.blockwire.fabric.FabricException;
import io.blockwire.target.state.StateDirectory;
import io.blockwire.target.telemetry.Counter;
import io.blockwire.target.telemetry.Snapshot;
import io.blockwire.target.telemetry.Subject;
import io.blockwire.tools.status.DaemonStatus;
import io.blockwire.wire.text.SafeText;
import java.util.ArrayList;
import java.util.List;

/** Checks what a running daemon has found out about its volumes. */
final class DaemonChecks {
    private DaemonChecks() {}

    /** Nothing if no daemon runs there, or if this user may not look. */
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

    /** {@code status} is the command that tells more. */
    static List<Finding> of(Snapshot counters, String status) {
        List<Finding> findings = new ArrayList<>();
        for (Snapshot.Row row : counters.rows(Subject.VOLUME)) {
            String name = "volume " + row.label("volume");
            if (row.get(Counter.IMAGE_DELETED) != 0) {
                findings.add(Finding.problem(name + ": " + row.label("problem"), status));
            } else if (!row.label("problem").isEmpty()) {
                findings.add(Finding.advice(name + " is offline: " + row.label("problem"), status));
            }
        }
        return findings;
    }
}
