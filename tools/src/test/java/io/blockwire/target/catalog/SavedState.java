package io.blockwire.target.catalog;

import io.blockwire.target.state.Records;
import java.util.UUID;

/** Lets a harness in another package read state as a start does. */
public final class SavedState {
    private SavedState() {}

    public static void readReservations(Records records, UUID volume) {
        new VolumeRecords(records, Runnable::run).reservations(volume);
    }

    public static void readSyncs(Records records, UUID volume) {
        new VolumeRecords(records, Runnable::run).syncs(volume);
    }
}
