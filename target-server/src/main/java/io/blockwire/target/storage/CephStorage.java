package io.blockwire.target.storage;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.ceph.CephPool;
import io.blockwire.fabric.ceph.RbdImage;
import io.blockwire.fabric.ceph.RbdImages;
import io.blockwire.fabric.disk.Extent;
import io.blockwire.target.ceph.PoolSession;
import io.blockwire.target.ceph.RbdImageOpener;
import io.blockwire.target.ceph.RbdStore;
import io.blockwire.target.config.RbdSource;
import io.blockwire.target.config.VolumeIdentifiers;
import io.blockwire.target.config.VolumeSpec;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import java.util.List;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A Ceph pool as a storage. Each image is an RBD image, and snapshots and clones are RBD's own. Thread-safe. */
public final class CephStorage implements Storage {
    private static final Logger LOG = LoggerFactory.getLogger(CephStorage.class);

    /** Begins the name of every image, to set it apart from the pool's other images. */
    private static final String PREFIX = "blockwire.";

    private final RbdSource pool;
    private final RbdImageOpener opener;
    private volatile @Nullable CephRecords records;
    private volatile String problem = "this gateway has not reached Ceph yet";
    private volatile Capacity capacity = Capacity.UNKNOWN;

    private record RbdSnapshot(ImageRef ref, RbdStore store, Supplier<RbdStore> opener) implements SnapshotImage {
        /** A removed snapshot can read as zeroes. Its name is the first thing that the removal takes away. */
        @Override
        public void checkReads() {
            opener.get().close();
        }

        /** A rollback gives a volume another image. RBD compares only snapshots of the same image. */
        @Override
        public List<Extent> mayDifferFrom(SnapshotImage older, Extent range) {
            return older.ref().image().equals(ref.image())
                    ? store.changedObjects(older.ref().snapshot(), range)
                    : List.of(range);
        }
    }

    CephStorage(RbdSource pool, RbdImageOpener opener) {
        this.pool = pool;
        this.opener = opener;
    }

    /**
     * Joins the pool's gateways, unless this target is one of them and has not lost its lease. Returns the records,
     * which are another object after each join. Only one thread may call it and {@link #close}.
     */
    public CephRecords connect() {
        CephRecords current = records;
        if (current != null && !current.session().lease().isLost()) {
            return current;
        }
        close();
        try {
            current = new CephRecords(opener.join(pool));
            records = current;
            return current;
        } catch (FabricException e) {
            problem = String.valueOf(e.getMessage());
            throw e;
        }
    }

    @Override
    public CephRecords records() {
        CephRecords current = records;
        if (current == null || !current.session().lease().isValid()) {
            throw new TargetException(
                    ErrorCode.UNAVAILABLE,
                    current == null ? problem : "Ceph does not answer, or has fenced this gateway");
        }
        return current;
    }

    @Override
    public void checkAvailable() {
        CephRecords _ = records();
    }

    /** Returns the result of the last {@link #measureCapacity}. It does not block. */
    @Override
    public Capacity capacity() {
        return capacity;
    }

    /** Asks Ceph's monitors for the pool's usage. Without a manager daemon, they have none. */
    public void measureCapacity() {
        capacity = capacityIn(records().session().call(CephPool::usageJson), pool.pool());
    }

    /** Reads a pool's usage from the output of {@code ceph df}. A quota that is nearer than the disks' end counts. */
    static Capacity capacityIn(String usageJson, String poolName) {
        try {
            for (JsonNode each : new ObjectMapper().readTree(usageJson).path("pools")) {
                JsonNode stats = each.path("stats");
                if (each.path("name").asText().equals(poolName) && stats.has("max_avail")) {
                    long used = stats.path("stored").asLong();
                    long quota = stats.path("quota_bytes").asLong();
                    long free = stats.path("max_avail").asLong();
                    return new Capacity(used, quota == 0 ? free : Math.clamp(quota - used, 0, free));
                }
            }
            return Capacity.UNKNOWN;
        } catch (JsonProcessingException e) {
            throw new FabricException("Ceph's report of the pool's usage is not JSON");
        }
    }

    @Override
    public VolumeSpec specOf(String image, int blockSize) {
        return new VolumeSpec(
                VolumeSpec.Kind.RBD, null, pool.withImage(image, ""), 0, blockSize, false, VolumeIdentifiers.NONE);
    }

    @Override
    public String newImageName(String volume) {
        return ImageRef.unique(PREFIX + volume);
    }

    @Override
    public ImageRef newSnapshotName(String volume, String image, String snapshot) {
        return new ImageRef(image, ImageRef.unique(snapshot));
    }

    private void onImages(Consumer<RbdImages> work) {
        records().session().call(client -> {
            work.accept(client.images());
            return true;
        });
    }

    @Override
    public void create(String image, long size) {
        onImages(images -> images.create(image, size));
    }

    /** Takes a snapshot, which has every write that any gateway has completed. */
    public void createSnapshot(ImageRef snapshot) {
        onImages(images -> images.createSnapshot(snapshot.image(), snapshot.snapshot()));
    }

    /** Creates an image of at least {@code size} bytes that shares its data with a snapshot. */
    public void cloneSnapshot(ImageRef snapshot, String image, long size) {
        onImages(images -> images.cloneSnapshot(snapshot.image(), snapshot.snapshot(), image));
        records().session().call(client -> {
            try (RbdImage clone = client.openImage(image, "")) {
                return clone.extendTo(size);
            }
        });
    }

    /** Frees the data of an image that is kept only for its snapshots. */
    public void empty(String image) {
        onImages(images -> images.empty(image));
    }

    @Override
    public OpenImage open(String image, UUID identity, int blockSize, long size) {
        checkAvailable();
        RbdImageOpener.Image opened = opener.openManaged(pool.withImage(image, ""), identity);
        if (opened.store().size(blockSize) < size) {
            opened.store().close();
            throw new TargetException(ErrorCode.STORE_CHANGED, pool.withImage(image, "") + " has been shrunk");
        }
        return new OpenImage(opened.store(), opened.store().ownership(), opened.reservations());
    }

    @Override
    public SnapshotImage openSnapshot(ImageRef snapshot, int blockSize, long size) {
        checkAvailable();
        Supplier<RbdStore> open = () -> opener.openSnapshot(pool.withImage(snapshot.image(), snapshot.snapshot()));
        return new RbdSnapshot(snapshot, open.get(), open);
    }

    @Override
    public void remove(ImageRef image) {
        onImages(images -> {
            if (image.isRbdSnapshot()) {
                images.removeSnapshot(image.image(), image.snapshot());
            } else {
                images.empty(image.image()); // otherwise an image that has clones would take its data to the trash
                images.remove(image.image());
            }
        });
    }

    @Override
    public void forget(UUID identity) {
        records().session().removeReservations(identity);
    }

    @Override
    public void close() {
        CephRecords current = records;
        records = null;
        if (current != null) {
            try (PoolSession _ = current.session()) {
                current.withdrawReport();
            } catch (FabricException e) {
                LOG.debug("{}", e.getMessage()); // this gateway has lost its lease, so no other one will wait for it
            }
        }
    }
}
