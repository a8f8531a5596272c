package io.blockwire.target.managed;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.target.catalog.ExportTable;
import io.blockwire.target.config.Export;
import io.blockwire.target.config.HostSettings;
import io.blockwire.target.config.ManagementConfig;
import io.blockwire.target.config.ModelAndSerial;
import io.blockwire.target.config.VolumeIdentifiers;
import io.blockwire.target.config.VolumeSpec;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import io.blockwire.target.reservation.MovableReservations;
import io.blockwire.target.storage.Storage;
import io.blockwire.target.store.ForwardingStore;
import io.blockwire.target.store.StoreOp;
import io.blockwire.target.volume.SyncState;
import io.blockwire.target.volume.Volume;
import io.blockwire.wire.text.SafeText;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The serving of one managed volume. {@link #serve} opens, changes or closes the volume and publishes its export, so
 * that both match its record. Thread-safe: this object's lock orders those calls, which may block on the volume's own
 * storage.
 */
final class ServedVolume {
    private static final Logger LOG = LoggerFactory.getLogger(ServedVolume.class);

    /**
     * The longest pause of a volume for a snapshot of several volumes. It is less than the time for which a gateway may
     * delay the handover of an image.
     */
    static final long MAX_PAUSE_MS = 8000;

    private static final String REOPENING = "it is being opened on another image";

    /** The characters of an NVMe serial number. */
    private static final int SERIAL_LENGTH = 20;

    private final VolumeRegistry registry;
    private final String key;
    private volatile @Nullable Open open;
    private volatile @Nullable VolumeInfo info;
    private ExportTable.@Nullable ExportEntry published;
    private volatile CompletableFuture<?> publishing = CompletableFuture.completedFuture(null);
    private volatile CompletableFuture<?> closing = CompletableFuture.completedFuture(null);
    private volatile CompletableFuture<?> pausing = CompletableFuture.completedFuture(null);

    /** The transaction for which the volume was last paused, and the future that ends that pause. */
    private @Nullable UUID pausedFor;

    private CompletableFuture<Boolean> resume = new CompletableFuture<>();
    private boolean retired;

    /** An open volume, and the image that it is open on. */
    record Open(Volume volume, MovableReservations reservations, StorageState storage, String image) {}

    ServedVolume(VolumeRegistry registry, String key) {
        this.registry = registry;
        this.key = key;
    }

    /** Returns the volume as of the last {@link #serve}, or null if it has no record with an image. */
    @Nullable
    VolumeInfo info() {
        return info;
    }

    @Nullable
    Open open() {
        return open;
    }

    /** Returns whether {@link #serve} must run although the record has not changed. It does not block. */
    boolean needsAttention() {
        Open current = open;
        return current != null
                && (current.volume.isFenced()
                        || current.volume.store().condition().truncated());
    }

    /** Brings the volume in line with its record. Returns false if this object is no longer in use for the volume. */
    synchronized boolean serve() {
        if (retired) {
            return false;
        }
        Located found = registry.isStopping() ? null : locate();
        registry.storages().forEach(storage -> storage.noteServed(key, found));
        if (found == null) {
            info = null;
            publish(null);
            close();
            registry.withdraw(key);
            retired = closing.isDone() && registry.retire(key, this);
            return true;
        }
        VolumeRecord record = found.volume().hasImage()
                ? found.volume()
                : requireNonNull(found.stored().pending()).next();
        String refusal = registry.admit(key);
        String problem = refusal.isEmpty() ? openOrExplain(found, record) : refusal;
        Open serving = problem.isEmpty() ? open : null;
        setPaused(serving, found);
        ExportTable.ExportEntry entry = entryOf(
                record,
                found.storage(),
                serving,
                problem,
                registry.service().hosts(),
                registry.service().management());
        logChange(entry.volumeEntries().getFirst());
        info = describe(record, entry);
        publish(refusal.isEmpty() ? entry : null);
        if (serving == null) {
            close();
        }
        registry.setOffline(key, serving == null);
        markConfigured(found);
        return true;
    }

    /** Finds the record to serve. During a move, the volume has one in two storages. */
    private @Nullable Located locate() {
        VolumeInfo last = info;
        UUID identity = last == null ? null : requireNonNull(last.record()).identity();
        return registry.recordsOf(key)
                .filter(each -> each.stored().mayHaveImage())
                // Two pools may have different volumes of one name. The volume that is served stays.
                .min(Comparator.comparing(
                                (Located each) -> !each.volume().identity().equals(identity))
                        .thenComparing(each -> !each.volume().hasImage())
                        .thenComparing(each -> each.stored().pending() != null))
                .orElse(null);
    }

    /** Opens the volume or applies its size. Returns why it cannot be served, or an empty string if it can. */
    private String openOrExplain(Located found, VolumeRecord record) {
        StoredVolume.Pending pending = found.stored().pending();
        boolean isSwitching =
                pending != null && !pending.next().image().equals(found.volume().image());
        Open current = open;
        try {
            if (current != null && current.volume.isFenced()) {
                return current.volume.writeGuard().fenceCause().orElseThrow();
            } else if (isSwitching) {
                // Only the job that moves the volume knows which of the two images counts.
                return current != null && registry.isRunningHere(found.stored().lock())
                        ? ""
                        : "it is being moved to another storage";
            } else if (current != null
                    && !(current.storage.equals(found.storage())
                            && current.image.equals(record.image())
                            && current.volume.identity().equals(record.identity()))) {
                return REOPENING;
            } else if (record.isTruncated()
                    || (current != null && current.volume.store().condition().truncated())) {
                throw new TargetException(ErrorCode.STORE_CHANGED, "truncated");
            } else if (current == null && !closing.isDone()) {
                return "its last I/O has not ended yet";
            }
            Volume volume = current != null ? current.volume : openImage(found.storage(), record);
            if (record.size() > volume.size()) {
                volume.store().extendTo(record.size()); // the image has that size, but librbd may not have told us yet
                volume.setSizeAndAccess(record.size(), false);
            }
            return "";
        } catch (FabricException e) {
            return TargetException.of(e).code() == ErrorCode.STORE_CHANGED
                    ? onTruncated(found)
                    : String.valueOf(e.getMessage());
        }
    }

    private Volume openImage(StorageState storage, VolumeRecord record) {
        SyncState syncs = registry.resources().state().syncs(record.identity());
        Storage.OpenImage image =
                storage.engine.open(record.image(), record.identity(), record.blockSize(), record.size());
        MovableReservations reservations = new MovableReservations(image.reservations());
        Volume volume = new Volume(
                image.store(),
                image.guard(),
                record.identity(),
                record.blockSize(),
                reservations,
                syncs,
                registry.resources().pollers());
        volume.setSizeAndAccess(record.size(), false);
        open = new Open(volume, reservations, storage, record.image());
        return volume;
    }

    /** Marks the image in the record, so that it stays offline even if it grows again. Returns the operator's text. */
    private String onTruncated(Located found) {
        changeQuietly(found, record -> record.markTruncated(found.volume().image()));
        return "its image was truncated, and has lost data; roll it back or delete it, or serve"
                + " what is left as a new disk"
                + " with `blockwire reload --accept " + found.volume().name() + "/1`";
    }

    /** Records which allowed hosts have security in the configuration: see {@link Grant#configured}. */
    private void markConfigured(Located found) {
        changeQuietly(
                found,
                record -> record.withGrants(record.grants().stream()
                        .map(grant -> grant.markConfigured(registry.service().hosts()))
                        .toList()));
    }

    /** Stores a change of the target's own, if there is one. After a failure, the next {@link #serve} tries again. */
    private void changeQuietly(Located found, UnaryOperator<VolumeRecord> change) {
        try {
            if (!change.apply(found.volume()).equals(found.volume())) {
                found.storage()
                        .update(
                                key,
                                stored -> stored.map(each ->
                                        each.pending() == null ? each.with(change.apply(each.volume())) : each));
            }
        } catch (FabricException e) {
            LOG.debug("{}", e.getMessage());
        }
    }

    /** Holds the volume's I/O while another gateway takes a snapshot of it together with other volumes. */
    private void setPaused(@Nullable Open serving, Located found) {
        StoredVolume.Pending pending = found.stored().pending();
        UUID transaction = pending != null
                        && found.stored().isLockedFor(JobKind.SNAPSHOT)
                        && found.storage().ceph().isPresent()
                        && !registry.isRunningHere(found.stored().lock())
                ? pending.transaction()
                : null;
        if (serving == null || transaction == null || !transaction.equals(pausedFor)) {
            resume.complete(true);
            pausedFor = null;
        }
        if (serving != null && transaction != null && pausedFor == null) {
            CompletableFuture<Volume.Hold> hold = serving.volume.hold();
            pausedFor = transaction;
            resume = new CompletableFuture<Boolean>().completeOnTimeout(true, MAX_PAUSE_MS, TimeUnit.MILLISECONDS);
            pausing = CompletableFuture.anyOf(hold, resume);
            CompletableFuture<?> _ = hold.thenAcceptBoth(resume, (granted, _) -> granted.close());
        }
    }

    /** Describes a volume that no object of this class serves. */
    static VolumeInfo describeUnserved(Located found, String problem) {
        return describe(
                found.volume(),
                entryOf(found.volume(), found.storage(), null, problem, Map.of(), ManagementConfig.NONE));
    }

    private static VolumeInfo describe(VolumeRecord record, ExportTable.ExportEntry entry) {
        return new VolumeInfo(
                record.name(),
                entry.storage(),
                entry.export(),
                entry.volumeEntries().getFirst(),
                record,
                null);
    }

    private static ExportTable.ExportEntry entryOf(
            VolumeRecord record,
            StorageState storage,
            @Nullable Open serving,
            String problem,
            Map<String, HostSettings> hosts,
            ManagementConfig management) {
        StorageState home = serving == null ? storage : serving.storage;
        VolumeSpec spec = home.engine.specOf(serving == null ? record.image() : serving.image, record.blockSize());
        List<Grant> admitted = record.allowed().stream()
                .filter(grant -> grant.missingPart(hosts).isEmpty())
                .toList();
        Export export = new Export(
                record.name(),
                Export.NQN_PREFIX + record.name(),
                Export.iqnFor(record.name()),
                // Not from the name: an SRP host reconnects by itself, and must not reach a later volume of this name.
                Export.srpGuidOf(record.identity().toString()),
                new TreeMap<>(Map.of(1, spec)),
                Map.of(1, record.rate()),
                admitted.stream().map(Grant::host).collect(Collectors.toSet()),
                admitted.stream().filter(Grant::readOnly).map(Grant::host).collect(Collectors.toSet()),
                false,
                Set.of(),
                // The default serial number depends on the server or the Ceph cluster, and so would change in a move.
                new ModelAndSerial(
                        "", record.identity().toString().replace("-", "").substring(0, SERIAL_LENGTH)),
                admitted.stream()
                        .map(grant -> grant.withAuthenticationOf(record.grants(), management))
                        .filter(Grant::hasSecurity)
                        .collect(Collectors.toMap(Grant::host, Grant::security, (first, _) -> first)));
        ExportTable.VolumeAttributes attributes = new ExportTable.VolumeAttributes(
                record.identity(), record.size(), record.blockSize(), false, VolumeIdentifiers.NONE);
        return new ExportTable.ExportEntry(
                export,
                List.of(new ExportTable.VolumeEntry(
                        1, export.volumeName(1), spec, serving == null ? null : serving.volume, attributes, problem)),
                home.name());
    }

    private void logChange(ExportTable.VolumeEntry next) {
        VolumeInfo last = info;
        String before = last == null || last.entry().problem().equals(REOPENING)
                ? ""
                : last.entry().problem();
        if (!next.problem().equals(before) && !next.problem().equals(REOPENING)) {
            if (next.problem().isEmpty()) {
                LOG.info("volume {} is online", next.name());
            } else {
                LOG.warn("volume {} is offline: {}", next.name(), SafeText.printable(next.problem()));
            }
        }
    }

    private void publish(ExportTable.@Nullable ExportEntry entry) {
        if (!Objects.equals(entry, published)) {
            // The hosts of a deleted volume must not stay attached to a new volume of the same name.
            if (entry != null
                    && published != null
                    && !entry.export()
                            .modelAndSerial()
                            .equals(published.export().modelAndSerial())) {
                CompletableFuture<?> _ = registry.publisher().publish(key, null);
            }
            published = entry;
            publishing = registry.publisher().publish(key, entry);
        }
    }

    /** Starts to drain and close the volume, if it is open. {@link #serve} runs again when that has ended. */
    private void close() {
        Open current = open;
        if (current != null) {
            open = null;
            resume.complete(true);
            CompletableFuture<?> closed = current.volume
                    .drain()
                    .thenRunAsync(() -> registry.syncAndClose(key, current.volume), registry.blocking());
            closing = closed;
            registry.trackUntilDone(closed.whenComplete((_, _) -> registry.serveLater(key)));
        }
    }

    /** Records that a move has put the open volume on another image. The move still holds the volume's I/O. */
    synchronized void onMoved(Volume volume, StorageState storage, String image) {
        Open current = open;
        if (current != null && current.volume.equals(volume)) {
            open = new Open(volume, current.reservations, storage, image);
        }
        serve();
    }

    /**
     * Takes the volume offline, because a move that holds its I/O cannot tell whether it has committed. The operations
     * that wait for the hold fail, so that their hosts send them again.
     */
    synchronized void onMoveInDoubt() {
        Open current = open;
        if (current != null) {
            current.volume.rewrapStore(new ForwardingStore(current.volume.store()) {
                @Override
                public void start(StoreOp op) {
                    op.finish(Errno.ESHUTDOWN);
                }
            });
        }
        close();
        serve();
    }

    /**
     * Completes when an image that the volume has left is closed, and hosts have the export as it was last published.
     */
    CompletableFuture<?> whenPublished() {
        return CompletableFuture.allOf(publishing, closing);
    }

    /**
     * Completes when the last {@link #serve} has its full effect. No write is then in flight from a host that has lost
     * its access, and a pause has begun.
     */
    CompletableFuture<?> whenInEffect() {
        VolumeInfo current = info;
        Open serving = open;
        if (isPaused()) { // a barrier would wait for the pause to end
            return CompletableFuture.allOf(whenPublished(), pausing);
        }
        return whenPublished()
                .thenCompose(_ -> current == null
                        ? CompletableFuture.completedFuture(null)
                        : registry.publisher().whenConnectionsClosed(current.name()))
                .thenCompose(_ -> serving == null ? CompletableFuture.completedFuture(null) : serving.volume.quiesce());
    }

    private synchronized boolean isPaused() {
        return pausedFor != null && !resume.isDone();
    }
}
