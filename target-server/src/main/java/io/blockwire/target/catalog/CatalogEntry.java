package io.blockwire.target.catalog;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.disk.DiskInfo;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.target.volume.Volume;
import io.blockwire.wire.text.SafeText;
import io.blockwire.wire.text.Sizes;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A configured volume, online or not. The catalog's lock guards it. */
final class CatalogEntry {
    private static final Logger LOG = LoggerFactory.getLogger(CatalogEntry.class);

    private static final int BUSY_INTERVAL = 8;

    DesiredVolume wanted;

    @Nullable
    Volume volume;

    /** Why it is offline. */
    String problem = "";

    /** Whether this process has served its store, under this name or another. */
    boolean wasServed;

    /** An opening that has not returned yet. */
    @Nullable
    CompletableFuture<VolumeOpener.Opened> attempt;

    /** It is not opened before this is done: the closing of the volume that had its store. */
    CompletableFuture<?> predecessor = CompletableFuture.completedFuture(null);

    /** Naming a store's holder takes a search, and asking Ceph a new client, so these are tried less and less often. */
    private int roundsBusy;

    CatalogEntry(DesiredVolume wanted) {
        this.wanted = wanted;
    }

    boolean isImage() {
        return wanted.spec().image() != null;
    }

    /** Whether it has yet to be tried since it waited for its {@link #predecessor}. */
    boolean isSuccessor() {
        return !problem.isEmpty() && roundsBusy == 0;
    }

    /** Whether it is to be tried in this round: after 1, 2, 4 and then every 8 rounds of being in use. */
    boolean isDue() {
        boolean due = attempt != null || Integer.bitCount(roundsBusy) <= 1 || roundsBusy % BUSY_INTERVAL == 0;
        roundsBusy += due ? 0 : 1;
        return due && volume == null && predecessor.isDone();
    }

    /** The first round's troubles are for whoever starts the target to report. */
    void setOffline(FabricException failure, boolean log) {
        String cause = failure.getMessage();
        roundsBusy =
                failure.errno() == Errno.EBUSY || failure.errno() == Errno.EMFILE || isImage() ? roundsBusy + 1 : 0;
        if (log && !problem.equals(cause)) {
            LOG.warn("volume {} is offline: {}", wanted.name(), cause);
        }
        problem = String.valueOf(cause);
    }

    /** Call it once the ledger is saved. */
    void setOnline(VolumeOpener.Opened opened) {
        String name = wanted.name();
        volume = opened.volume();
        wasServed = true;
        volume.setSizeAndAccess(opened.size(), wanted.spec().readOnly());
        if (!problem.isEmpty()) {
            LOG.info("volume {} is online", name);
        }
        if (volume.store().describe().filter(disk -> !disk.direct()).isPresent()) {
            LOG.info(
                    "volume {} is buffered: O_DIRECT does not work there for blocks of {} bytes",
                    name,
                    volume.blockSize());
        }
        if (opened.known() != null && opened.known().fingerprint().equals(DiskInfo.UNIDENTIFIED)) {
            LOG.info("volume {} is a device without a WWID, so another in its place would go unnoticed", name);
        }
        opened.container()
                .ifPresent(format -> LOG.warn(
                        "volume {} begins like {}, and is served byte for byte; "
                                + "if hosts are to see the disk inside, convert it: {}",
                        name,
                        format.description(),
                        SafeText.printable(format.conversion(wanted.path()))));
        if (wanted.spec().size() != 0 && opened.size() > wanted.spec().size()) {
            LOG.info(
                    "volume {} is larger than its configured size; all {} are served",
                    name,
                    Sizes.format(opened.size()));
        }
        wanted = wanted.settled();
        problem = "";
        roundsBusy = 0;
    }

    /** Gives up an opening that is still under way. */
    void abandonAttempt(Executor blocking) {
        if (attempt != null) {
            CompletableFuture<?> _ = attempt.thenAcceptAsync(VolumeOpener.Opened::discard, blocking);
            attempt = null;
        }
    }
}
