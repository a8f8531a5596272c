package io.blockwire.target.embedded;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.linux.Platform;
import io.blockwire.target.Environment;
import io.blockwire.target.Target;
import io.blockwire.target.catalog.ExportTable;
import io.blockwire.target.config.Export;
import io.blockwire.target.config.TargetConfig;
import io.blockwire.target.config.VolumeSpec;
import io.blockwire.target.state.StateStore;
import io.blockwire.wire.nvme.VolumeUri;
import io.blockwire.wire.text.Address;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * An NVMe/TCP target with one volume, for tests. It listens on a free port of the loopback address, admits any host,
 * and keeps its data in a temporary file. Any thread may call its methods.
 *
 * <pre>{@code
 * try (EmbeddedTarget target = EmbeddedTarget.start(64 << 20);
 *         BlockDevice disk = BlockDevice.open(target.uri())) {
 *     target.restart();
 *     disk.flush();
 * }
 * }</pre>
 */
public final class EmbeddedTarget implements AutoCloseable {
    private static final int POOL_BYTES = 64 << 20;

    private final Path image;
    private final VolumeSpec volume;
    private final StateStore state = StateStore.inMemory();
    private volatile Fault fault = Fault.NONE;
    private volatile Runnable onFaultChange = () -> {};
    private Address address = Address.parse(Address.LOOPBACK).withPort(0);
    private @Nullable Target target;
    private boolean closed;

    /** A fault that can be injected into the volume's disk. */
    public enum Fault {
        /** No fault: the disk works normally. */
        NONE,
        /** Reads fail with Unrecovered Read Error. */
        READ_ERROR,
        /** Writes fail with Write Fault. */
        WRITE_ERROR,
        /** Writes fail with Capacity Exceeded. */
        DISK_FULL,
        /** I/O waits until the fault is changed or the target is stopped. */
        STALL
    }

    private EmbeddedTarget(long size, int blockSize) throws IOException {
        VolumeSpec validated = new VolumeSpec(VolumeSpec.Kind.NULL, null, Math.max(size, 0), blockSize, false);
        image = Files.createTempFile("blockwire-", ".img").toRealPath();
        volume = new VolumeSpec(VolumeSpec.Kind.FILE, image, validated.size(), blockSize, false);
    }

    /**
     * Starts a target whose volume has 512-byte blocks.
     *
     * @param size the size of the volume, in bytes
     * @return the running target, which the caller closes
     * @throws IOException if the target cannot start
     */
    public static EmbeddedTarget start(long size) throws IOException {
        return start(size, 512);
    }

    /**
     * Starts a target whose volume has the given block size.
     *
     * @param size the size of the volume, in bytes
     * @param blockSize the block size in bytes: 512 or 4096
     * @return the running target, which the caller closes
     * @throws IOException if the target cannot start
     */
    public static EmbeddedTarget start(long size, int blockSize) throws IOException {
        EmbeddedTarget started = new EmbeddedTarget(size, blockSize);
        try {
            started.restart();
            return started;
        } catch (IOException | RuntimeException e) {
            started.close();
            throw e;
        }
    }

    /** {@return the volume's URI} The URI stays the same across restarts. */
    public synchronized String uri() {
        return new VolumeUri(address, Export.DEFAULT_NQN, 1).toString();
    }

    /** {@return the path of the raw image file that holds the volume's bytes} */
    public Path image() {
        return image;
    }

    /**
     * Injects a fault into the volume's disk. The fault stays in effect until it is changed, even across restarts.
     *
     * @param newFault the fault, or {@link Fault#NONE} to clear it
     */
    public void setFault(Fault newFault) {
        fault = requireNonNull(newFault);
        onFaultChange.run();
    }

    /** Disconnects all hosts, and refuses new connections until {@link #restart}. */
    public synchronized void stop() {
        if (target != null) {
            Fault before = fault;
            setFault(before == Fault.STALL ? Fault.NONE : before);
            target.close();
            target = null;
            fault = before;
        }
    }

    /**
     * Stops the target if it is running, and starts it again with the same port, data and volume identity.
     *
     * @throws IOException if the target cannot start
     */
    public synchronized void restart() throws IOException {
        if (closed) {
            throw new IllegalStateException("the target is closed");
        }
        stop();
        Environment environment = environment().withState(state).withDisks(delegate -> {
            FaultInjectingDiskQueue disks = new FaultInjectingDiskQueue(delegate, () -> fault);
            onFaultChange = disks::wake;
            return disks;
        });
        try {
            target = new Target(TargetConfig.embedded(address, volume).withPool(POOL_BYTES), environment, Set.of());
        } catch (FabricException e) {
            throw new IOException(e.getMessage(), e);
        }
        address = target.ports().getFirst().address();
        target.start();
        ExportTable.VolumeEntry volumeEntry =
                target.exportTable().volumeEntries().findFirst().orElseThrow();
        if (volumeEntry.volume() == null) {
            stop();
            throw new IOException(volumeEntry.problem());
        }
    }

    private static Environment environment() throws IOException {
        try {
            Platform.check();
            return Environment.embedded(null);
        } catch (FabricException e) {
            throw new IOException(e.getMessage(), e);
        }
    }

    /** Stops the target, ends its threads, closes its sockets and deletes the image file. */
    @Override
    public synchronized void close() {
        closed = true;
        stop();
        boolean _ = image.toFile().delete();
    }
}
