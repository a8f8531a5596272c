package io.blockwire.system.volumes;

class XfsStorageTest extends ReflinkStorageContract {
    @Override
    String mkfs() {
        return "mkfs.xfs";
    }
}
