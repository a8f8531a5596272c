package io.blockwire.target.managed;

import io.blockwire.fabric.Resource;
import io.blockwire.fabric.disk.Extent;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.target.copy.ImageIo;
import io.blockwire.target.storage.SnapshotImage;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;

/** A snapshot that is open for a copy, a comparison or a backup. One thread owns it. */
final class OpenSnapshot implements Resource {
    private final VolumeRegistry registry;
    private final SnapshotImage image;
    private final ImageIo io;

    /** Opens a snapshot. It may block. */
    OpenSnapshot(VolumeRegistry registry, StorageState storage, SnapshotRecord snapshot) {
        this.registry = registry;
        image = storage.engine.openSnapshot(snapshot.image(), snapshot.blockSize(), snapshot.size());
        io = new ImageIo(image.store(), snapshot.size(), registry.resources().pollers(), "snapshot " + snapshot.name());
    }

    ImageIo io() {
        return io;
    }

    /** See {@link SnapshotImage#checkReads}. A caller that does not hold the volume's lock must call it last. */
    void checkReads() {
        image.checkReads();
    }

    /** Returns the function that names the parts of a range in which this snapshot may differ from an older one. */
    Function<Extent, List<Extent>> differencesFrom(OpenSnapshot older) {
        return range -> {
            // Beyond the end of the smaller snapshot, the storage has nothing to compare.
            Extent common = Extent.between(
                    range.offset(), Math.clamp(Math.min(io.size(), older.io.size()), range.offset(), range.end()));
            List<Extent> within = common.length() == 0 ? List.of() : image.mayDifferFrom(older.image, common);
            Stream<Extent> widened = Stream.concat(
                            within.stream(), Stream.of(Extent.between(common.end(), range.end())))
                    .filter(each -> each.length() > 0)
                    .map(each -> Extent.between(each.offset() & -Memory.PAGE, Memory.alignUp(each.end(), Memory.PAGE)));
            return Extent.union(widened, range);
        };
    }

    /** Closes the snapshot, later and on another thread if a read has stalled. */
    @Override
    public void close() {
        if (io.whenIdle().isDone()) {
            image.store().close();
        } else {
            registry.trackUntilDone(io.whenIdle().thenRunAsync(image.store()::close, registry.blocking()));
        }
    }
}
