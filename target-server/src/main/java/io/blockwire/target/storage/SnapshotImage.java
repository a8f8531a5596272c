package io.blockwire.target.storage;

import io.blockwire.fabric.disk.Extent;
import io.blockwire.target.store.Store;
import java.util.List;

/** A snapshot that is open for reading. Closing its store closes it. An implementation is thread-safe. */
public interface SnapshotImage {
    ImageRef ref();

    Store store();

    /**
     * Returns the parts of a range in which this snapshot may differ from an older one of the same storage. If the
     * storage cannot tell, that is the whole range. It may block.
     */
    List<Extent> mayDifferFrom(SnapshotImage older, Extent range);

    /** Throws if what has been read may be wrong, because the snapshot was being removed meanwhile. It may block. */
    default void checkReads() {}
}
