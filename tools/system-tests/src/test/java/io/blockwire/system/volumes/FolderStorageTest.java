package io.blockwire.system.volumes;

/** The storage contract in the temporary folder, whose file system need not have reflinks. */
class FolderStorageTest extends StorageContract {
    @Override
    String prepareStorage() {
        return TargetFolder.storage("main", "main");
    }
}
