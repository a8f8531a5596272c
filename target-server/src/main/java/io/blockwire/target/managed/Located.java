package io.blockwire.target.managed;

/** A volume's record, and the storage that has it. Immutable. */
record Located(StorageState storage, StoredVolume stored) {
    VolumeRecord volume() {
        return stored.volume();
    }

    boolean hasImage() {
        return volume().hasImage();
    }

    String key() {
        return VolumeNames.keyOf(volume().name());
    }
}
