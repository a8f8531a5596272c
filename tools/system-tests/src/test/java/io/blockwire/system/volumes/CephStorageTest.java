package io.blockwire.system.volumes;

import io.blockwire.fabric.testing.CephTestCluster;
import java.util.List;
import org.junit.jupiter.api.Tag;

/** The storage contract in a Ceph pool. */
@Tag("ceph")
class CephStorageTest extends StorageContract {
    @Override
    String prepareStorage() {
        return CephTestCluster.shared().tomlTable() + TargetFolder.storage("main", "rbd:rbd");
    }

    @Override
    List<String> images() {
        return VolumeInventory.imagesIn(CephTestCluster.shared());
    }
}
