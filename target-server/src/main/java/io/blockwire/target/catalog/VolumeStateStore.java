package io.blockwire.target.catalog;

import io.blockwire.fabric.linux.Platform;
import io.blockwire.target.reservation.LocalReservations;
import io.blockwire.target.reservation.ReservationState;
import io.blockwire.target.reservation.Reservations;
import io.blockwire.target.state.StateRow;
import io.blockwire.target.state.StateStore;
import io.blockwire.target.volume.SyncState;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.Executor;

/**
 * The files that the state folder has for each volume: its reservations, and whether a sync has failed. The files are
 * named by the volume's UUID. Thread-safe; reading may block.
 */
public final class VolumeStateStore {
    private static final String RESERVATIONS_PREFIX = "reservations-";
    private static final String SYNC_PREFIX = "sync-";

    private final StateStore records;
    private final Executor saver;
    /** The kernel's boot id, which is saved with reservations to detect a reboot. */
    private final String bootId =
            Platform.read(Path.of("/proc/sys/kernel/random/boot_id")).orElse("");

    VolumeStateStore(StateStore records, Executor saver) {
        this.records = records;
        this.saver = saver;
    }

    /** Returns reservations that are never saved, for a RAM volume, which is a new disk after each restart. */
    Reservations transientReservations() {
        return new LocalReservations(ReservationState.NONE, _ -> {}, saver);
    }

    /** Removes the files of a managed volume that is no longer in any folder. */
    public void remove(UUID identity) {
        records.remove(RESERVATIONS_PREFIX + identity);
        records.remove(SYNC_PREFIX + identity);
    }

    public SyncState syncs(UUID identity) {
        String name = SYNC_PREFIX + identity;
        boolean failed = records.read(name, rows -> StateRow.first("sync", rows).flag("failed"))
                .orElse(false);
        return new SyncState(failed, now -> records.write(name, List.of(StateRow.of("sync", "failed", now))), saver);
    }

    public Reservations reservations(UUID identity) {
        String name = RESERVATIONS_PREFIX + identity;
        return new LocalReservations(
                records.read(name, this::decode).orElse(ReservationState.NONE),
                state -> records.write(name, state.encode("boot", bootId)),
                saver);
    }

    /**
     * Decodes saved reservations, and drops them after a reboot unless they persist through power loss (PTPL, APTPL). A
     * restart of the daemon does not count as a power loss, because hosts reconnect and continue.
     */
    private ReservationState decode(List<StateRow> rows) {
        ReservationState state = ReservationState.decode(rows);
        return state.persistent()
                        || StateRow.first("reservation", rows).text("boot").equals(bootId)
                ? state
                : new ReservationState(0, Map.of(), null, "", false);
    }
}
