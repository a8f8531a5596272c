package io.blockwire.csi.model;

import io.blockwire.wire.text.EnumNames;

/** The file systems that the node plugin makes and mounts. */
public enum FileSystemType {
    /** Its least size leaves room for a journal. */
    EXT4(16L << 20),

    /** mkfs.xfs refuses less than 300 MiB. */
    XFS(320L << 20);

    private final long minBytes;

    FileSystemType(long minBytes) {
        this.minBytes = minBytes;
    }

    /** Returns the size of the smallest volume that can hold it. */
    public long minBytes() {
        return minBytes;
    }

    @Override
    public String toString() {
        return EnumNames.name(this);
    }
}
