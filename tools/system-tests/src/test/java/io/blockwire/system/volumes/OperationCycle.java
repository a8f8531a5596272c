package io.blockwire.system.volumes;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.testing.RdmaProviderFixture;
import io.blockwire.initiator.BlockDevice;
import io.blockwire.initiator.DeviceException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/**
 * Every operation on volumes, in an order that ends with the state that it began with. It needs storages named a and b.
 * The volume db stays throughout, and a host counts in its first page. Stateless.
 */
public final class OperationCycle {
    private static final String HOST = "{'host': '" + TargetFolder.HOST + "'}";

    public static final List<Step> STEPS = List.of(
            new Step("PUT", "volumes/empty", "{'storage': 'a', 'size_bytes': 65536}"),
            new Step("POST", "snapshots", CheckedApi.snapshotsBody("s", "db")),
            new Step("PUT", "volumes/clone", "{'from': 'db@s'}"),
            new Step("PUT", "volumes/live", "{'from': 'db', 'storage': 'b'}"),
            new Step("POST", "snapshots", CheckedApi.snapshotsBody("both", "db", "live")),
            new Step("POST", "volumes/clone/resize", "{'size_bytes': 3145728}"),
            new Step("POST", "volumes/clone/limit", "{'iops': 1000}"),
            new Step("POST", "snapshots", CheckedApi.snapshotsBody("old", "clone")),
            new Step("POST", "volumes/clone/allow", HOST),
            new Step("WRITE", "clone", ""),
            new Step("POST", "volumes/clone/deny", HOST),
            new Step("POST", "volumes/clone/snapshots/old/rollback", ""),
            new Step("DELETE", "volumes/clone", ""),
            new Step("DELETE", "volumes/live", ""),
            new Step("DELETE", "volumes/empty", ""),
            new Step("DELETE", "volumes/db/snapshots/both", ""),
            new Step("POST", "volumes/db/move", "{'to': 'b'}"),
            new Step("POST", "volumes/db/move", "{'to': 'a'}"),
            new Step("DELETE", "volumes/db/snapshots/s", ""));

    private OperationCycle() {}

    /** Opens a volume as {@link TargetFolder#HOST}. */
    public interface Opener {
        BlockDevice open(String volume) throws DeviceException;
    }

    /** A request, or with the method WRITE a host's write of one sector, which gives the rollback something to undo. */
    public record Step(String method, String path, String body) {
        public void run(CheckedApi api, Opener host) throws DeviceException {
            if (method.equals("WRITE")) {
                writeAndFlush(host, path, 8192, RdmaProviderFixture.randomBytes(512, 2));
            } else {
                api.change(method, path, body);
            }
        }
    }

    /** Creates the volume db, with data in two places that a copy reaches in different steps. */
    public static void prepare(CheckedApi api, Opener host) throws DeviceException {
        api.createAndAllow("db", "{'storage': 'a', 'size_bytes': 2097152}");
        writeAndFlush(host, "db", 4096, RdmaProviderFixture.randomBytes(16384, 1));
        writeAndFlush(host, "db", 3 << 19, RdmaProviderFixture.randomBytes(16384, 3));
    }

    private static void writeAndFlush(Opener host, String volume, long position, byte[] data) throws DeviceException {
        try (BlockDevice disk = host.open(volume)) {
            disk.write(position, data);
            disk.flush();
        }
    }

    /** Writes a number into db's first page, durably. */
    public static void count(BlockDevice db, long number) throws DeviceException {
        db.write(0, ByteBuffer.allocate(512).putLong(number).array());
        db.flush();
    }

    public static long countIn(CheckedApi api) {
        return ByteBuffer.wrap(VolumeInventory.dataOf(api.get("volumes/db"))).getLong();
    }

    /** Waits until recovery has brought a target into one of the states, and fails if it does not. */
    public static void awaitOneOf(CheckedApi api, Path folder, List<List<String>> states) {
        AssertionError last = null;
        for (long startNs = System.nanoTime();
                System.nanoTime() - startNs < TimeUnit.SECONDS.toNanos(60);
                LockSupport.parkNanos(100_000_000)) {
            try {
                assertThat(states).contains(VolumeInventory.of(api, folder));
                return;
            } catch (AssertionError e) {
                last = e;
            }
        }
        throw last;
    }
}
