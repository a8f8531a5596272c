package io.blockwire.target.catalog;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.disk.DiskInfo;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import io.blockwire.target.volume.Volume;
import io.blockwire.wire.text.SafeText;
import io.blockwire.wire.text.Sizes;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The state of one configured volume: either online, with an open {@link Volume}, or offline. For an offline volume it
 * holds the cause, and the progress of the attempts to open it. The catalog's lock guards the entry.
 */
final class CatalogEntry {
    private static final Logger LOG = LoggerFactory.getLogger(CatalogEntry.class);

    /** The longest interval between attempts to open a volume, in calls of {@link Catalog#retry}. */
    private static final int MAX_BACKOFF_ROUNDS = 8;

    private DesiredVolume desired;
    private @Nullable Volume volume;
    private String problem = "";
    private boolean wasServed;
    private @Nullable CompletableFuture<VolumeOpener.Opened> pendingOpen;

    /** Completes when the store's previous user has closed it. The volume is not opened before then. */
    private CompletableFuture<?> storeClosed = CompletableFuture.completedFuture(null);

    /**
     * The calls of {@link Catalog#retry} since attempts to open the volume began to fail in a way that is expensive
     * to repeat, or 0. For a busy store, each attempt searches for the process that holds it. For an RBD image, each
     * attempt needs a new Ceph client.
     */
    private int backoffRounds;

    /** Whether the last failure can end only by a change at the volume's path: see {@link OfflinePathMonitor}. */
    private boolean failedOnPath;

    /** Whether the volume is not to be retried, because its path has not changed since that failure. */
    private boolean awaitsPath;

    CatalogEntry(DesiredVolume desired) {
        this.desired = desired;
    }

    DesiredVolume desired() {
        return desired;
    }

    /** Returns the open volume, or null while it is offline. */
    @Nullable
    Volume volume() {
        return volume;
    }

    /**
     * Returns why the volume is offline. The text is empty while the volume is online, and before the first attempt to
     * open it.
     */
    String problem() {
        return problem;
    }

    /** Returns whether this process has served the volume's store, as this volume or as another. */
    boolean wasServed() {
        return wasServed;
    }

    boolean isRbd() {
        return desired.spec().image() != null;
    }

    /**
     * Returns whether this is an RBD volume that has gone offline or failed to open. A volume that is only waiting for
     * another volume to close the same image does not count.
     */
    boolean isRbdRetry() {
        return isRbd() && !problem.isEmpty() && backoffRounds != 0;
    }

    /** Returns whether the volume is online on a file that has been deleted. */
    boolean hasDeletedFile() {
        return volume != null && volume.store().condition().unlinked();
    }

    boolean hasFailedOnPath() {
        return failedOnPath;
    }

    /** Makes an attempt to open the volume due, if it was waiting for its path to change. */
    void endWaitForPath() {
        awaitsPath = false;
    }

    /**
     * Counts one round (call of {@link Catalog#retry}), and returns whether to try to open the volume in this
     * round. After an expensive failure, attempts are made in rounds 1, 2, 4 and 8, and then in every eighth round.
     */
    boolean beginRound() {
        boolean due =
                pendingOpen != null || Integer.bitCount(backoffRounds) <= 1 || backoffRounds % MAX_BACKOFF_ROUNDS == 0;
        backoffRounds += due ? 0 : 1;
        return due && volume == null && !awaitsPath && storeClosed.isDone();
    }

    /** Returns the attempt to open the volume that an earlier {@link Catalog#retry} left running, or null. */
    @Nullable
    CompletableFuture<VolumeOpener.Opened> pendingOpen() {
        return pendingOpen;
    }

    /**
     * Returns whether an attempt to open the volume is still running. If so, keeps the attempt for the next
     * {@link Catalog#retry}.
     */
    boolean keepIfRunning(CompletableFuture<VolumeOpener.Opened> attempt) {
        pendingOpen = attempt.isDone() ? null : attempt;
        return pendingOpen != null;
    }

    /** Abandons a running attempt to open the volume. If the attempt succeeds later, its store is discarded. */
    void abandonPendingOpen(Executor blocking) {
        if (pendingOpen != null) {
            CompletableFuture<?> _ = pendingOpen.thenAcceptAsync(VolumeOpener.Opened::discard, blocking);
            pendingOpen = null;
        }
    }

    /** Applies a reload's settings. {@code size} is the volume's size in bytes if it stays online, or else null. */
    void reconfigure(DesiredVolume next, @Nullable Long size, Executor blocking) {
        if (volume != null && size != null) {
            volume.setSizeAndAccess(size, next.spec().readOnly());
        } else if (!next.spec().equals(desired.spec())) {
            abandonPendingOpen(blocking);
        }
        desired = next;
    }

    /**
     * Records that the volume is offline until {@code holder} has closed the store that this volume needs. A reload is
     * removing {@code holder}.
     */
    void awaitTakeover(CatalogEntry holder) {
        problem = "waiting for volume " + holder.desired.name() + " to finish its I/O and close the store";
        wasServed = true;
    }

    /** Delays all attempts to open the volume until {@code closed} completes. */
    void openAfter(CompletableFuture<?> closed) {
        storeClosed = closed;
    }

    /**
     * Marks the volume as offline. If its store is open, the caller must close the store. With {@code log}, the cause
     * is logged unless it is unchanged. At start-up {@code log} is false, because the code that starts the target
     * reports those failures.
     */
    void setOffline(FabricException failure, boolean log) {
        String cause = failure.getMessage();
        volume = null;
        ErrorCode code = TargetException.of(failure).code();
        failedOnPath =
                desired.spec().path() != null && (code == ErrorCode.STORE_CHANGED || code == ErrorCode.NOT_FOUND);
        awaitsPath = failedOnPath;
        backoffRounds =
                failure.errno() == Errno.EBUSY || failure.errno() == Errno.EMFILE || isRbd() ? backoffRounds + 1 : 0;
        if (log && !problem.equals(cause)) {
            LOG.warn("volume {} is offline: {}", desired.name(), cause);
        }
        problem = String.valueOf(cause);
    }

    /** Marks the volume as online. Its identity record must already be saved. */
    void setOnline(VolumeOpener.Opened opened) {
        volume = opened.volume();
        wasServed = true;
        volume.setSizeAndAccess(opened.size(), desired.spec().readOnly());
        if (!problem.isEmpty()) {
            LOG.info("volume {} is online", desired.name());
        }
        logNotices(opened);
        desired = desired.withoutAccept();
        problem = "";
        backoffRounds = 0;
        failedOnPath = false;
    }

    /** Logs the properties of a newly opened store that the operator may not expect. */
    private void logNotices(VolumeOpener.Opened opened) {
        String name = desired.name();
        if (opened.volume().store().describe().filter(disk -> !disk.direct()).isPresent()) {
            LOG.info(
                    "volume {} uses buffered I/O, because its store does not support O_DIRECT with {}-byte blocks",
                    name,
                    opened.volume().blockSize());
        }
        if (opened.record() != null && opened.record().fingerprint().equals(DiskInfo.UNIDENTIFIED)) {
            LOG.info("volume {} is a device without a WWID, so the target cannot detect if it is swapped", name);
        }
        opened.container()
                .ifPresent(format -> LOG.warn(
                        "volume {} begins like {}, and is served byte for byte; "
                                + "to serve the disk inside it, convert it: {}",
                        name,
                        format.description(),
                        SafeText.printable(format.conversion(desired.path()))));
        if (desired.spec().size() != 0 && opened.size() > desired.spec().size()) {
            LOG.info(
                    "volume {} is larger than its configured size; all {} are served",
                    name,
                    Sizes.format(opened.size()));
        }
    }
}
