package io.blockwire.target.catalog;

import io.blockwire.fabric.linux.Platform;
import io.blockwire.target.reservation.LocalReservations;
import io.blockwire.target.reservation.ReservationState;
import io.blockwire.target.reservation.Reservations;
import io.blockwire.target.state.Records;
import io.blockwire.target.state.Row;
import io.blockwire.target.volume.SyncState;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.Executor;

/** What is kept for each volume in records of its own: its reservations, and whether a sync has failed. */
final class VolumeRecords {
    private final Records records;
    private final Executor saver;
    private final String boot =
            Platform.read(Path.of("/proc/sys/kernel/random/boot_id")).orElse("");

    VolumeRecords(Records records, Executor saver) {
        this.records = records;
        this.saver = saver;
    }

    /** For a volume that a restart replaces. */
    Reservations transientReservations() {
        return new LocalReservations(ReservationState.NONE, _ -> {}, saver);
    }

    SyncState syncs(UUID identity) {
        String name = "sync-" + identity;
        boolean failed = records.read(name, rows -> Row.first("sync", rows).flag("failed"))
                .orElse(false);
        return new SyncState(failed, now -> records.write(name, List.of(Row.of("sync", "failed", now))), saver);
    }

    Reservations reservations(UUID identity) {
        String name = "reservations-" + identity;
        return new LocalReservations(
                records.read(name, this::decode).orElse(ReservationState.NONE),
                state -> records.write(name, state.encode("boot", boot)),
                saver);
    }

    /** Hosts ride through a restart of the daemon, so only a reboot counts as the loss of power. */
    private ReservationState decode(List<Row> rows) {
        ReservationState state = ReservationState.decode(rows);
        return state.persistent() || Row.first("reservation", rows).text("boot").equals(boot)
                ? state
                : new ReservationState(0, Map.of(), null, "", false);
    }
}
