package io.blockwire.system.volumes;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.testing.CephTestCluster;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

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

    @Test
    void aRollbackFreesTheDataOfTheImageThatItReplaces() throws IOException {
        String old = api.createAndAllow("db", "{'storage': 'main', 'size_bytes': 4194304}")
                .path("source")
                .asText();
        api.snapshot("s", "db");
        target.write("db", 0, random(MIB, 1));
        api.post("volumes/db/snapshots/s/rollback", "{'force': true}");
        assertThat(CephTestCluster.shared().export(old.substring("rbd:".length())))
                .isEmpty();
    }
}
