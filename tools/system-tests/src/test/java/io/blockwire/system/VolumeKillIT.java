package io.blockwire.system;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.testing.CephTestCluster;
import io.blockwire.system.volumes.TargetFolder;
import io.blockwire.system.volumes.VolumeInventory;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;

/**
 * Kills a daemon during operations on volumes. The system property {@code blockwire.test.kills} sets the number of
 * kills.
 */
@Timeout(1800)
class VolumeKillIT extends ManagedVolumeDaemonTestBase {
    private static final int KILLS = Integer.getInteger("blockwire.test.kills", 3);

    @Test
    @Tag("system")
    void anOperationInFoldersIsDoneOrUndone() throws Exception {
        killDuringOperations(TargetFolder.storage("a", "a") + TargetFolder.storage("b", "b"), KILLS);
    }

    /** It takes too long for every change, so it runs only if the number of kills is given. */
    @Test
    @Tag("ceph")
    @EnabledIfSystemProperty(named = "blockwire.test.kills", matches = ".+")
    void anOperationInCephIsDoneOrUndone() throws Exception {
        killDuringOperations(
                CephTestCluster.shared().tomlTable()
                        + TargetFolder.storage("a", "rbd:rbd")
                        + TargetFolder.storage("b", "b"),
                KILLS);
        assertThat(VolumeInventory.imagesIn(CephTestCluster.shared())).isEmpty();
    }
}
