package io.blockwire.system.volumes;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.blockwire.initiator.BlockDevice;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * The storage contract on a file system with reflinks, in a loop file. Mounting it needs root, which only CI requires.
 */
@Tag("system")
abstract class ReflinkStorageContract extends StorageContract {
    /** Returns the command that makes the file system. */
    abstract String mkfs();

    @Override
    String prepareStorage() {
        assumeTrue(
                System.getProperty("user.name").equals("root") || System.getenv("CI") != null, "mounting needs root");
        String image = folder.resolve("main.fs").toString();
        String mount = folder.resolve("main").toString();
        TargetFolder.execute("truncate", "--size=2G", image);
        TargetFolder.execute(mkfs(), "-q", image);
        TargetFolder.execute("mount", "--mkdir", "-o", "loop", image, mount);
        resources.defer(() -> TargetFolder.execute("umount", mount));
        return TargetFolder.storage("main", "main");
    }

    @Test
    void snapshotsAndClonesShareTheirBlocks() throws IOException {
        api.createAndAllow("db", "{'storage': 'main', 'size_bytes': 67108864}");
        target.write("db", 0, random(32 * MIB, 1));
        api.snapshot("first", "db");
        long before = api.get("storages").at("/storages/0/allocated_bytes").asLong();
        api.snapshot("second", "db");
        api.change("PUT", "volumes/copy", "{'from': 'db@first'}");
        api.change("PUT", "volumes/live", "{'from': 'db'}");
        assertThat(api.get("storages").at("/storages/0/allocated_bytes").asLong() - before)
                .isLessThan(16 * MIB);
    }

    @Test
    void aFragmentedVolumeIsClonedInStepsUnderLoad() throws IOException {
        api.createAndAllow("db", "{'storage': 'main', 'size_bytes': 33554432}");
        try (BlockDevice disk = target.open("db")) {
            CompletableFuture.allOf(IntStream.range(OrderedWrites.BYTES / 8192, 32 * MIB / 8192)
                            .mapToObj(i -> disk.writeAsync(i * 8192L, MemorySegment.ofArray(random(4096, i))))
                            .toArray(CompletableFuture<?>[]::new))
                    .join();
            try (OrderedWrites load = new OrderedWrites(disk)) {
                long[] acknowledged = load.progress();
                api.snapshot("s", "db");
                byte[] snapshot = api.dataOf("db", "s");
                load.verify(acknowledged, snapshot);
                assertSame(
                        Arrays.copyOfRange(snapshot, OrderedWrites.BYTES, 32 * MIB),
                        Arrays.copyOfRange(target.dataOf("db"), OrderedWrites.BYTES, 32 * MIB));
            }
        }
    }
}
