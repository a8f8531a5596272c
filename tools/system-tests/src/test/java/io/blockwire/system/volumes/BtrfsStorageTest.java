package io.blockwire.system.volumes;

class BtrfsStorageTest extends ReflinkStorageContract {
    @Override
    String mkfs() {
        return "mkfs.btrfs";
    }
}
