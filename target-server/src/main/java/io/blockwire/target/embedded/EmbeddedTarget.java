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
import io.blockwire.target.state.Records;
import io.blockwire.wire.nvme.VolumeUri;
import io.blockwire.wire.text.Address;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * An NVMe/TCP target with one volume, for tests. It listens on a free port of the loopback address, admits any host,
 * and keeps its data in a temporary file.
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
    private final Records state = Records.inMemory();
    private volatile Fault fault = Fault.NONE;
    private volatile Runnable onFaultChange = () -> {};
    private Address address = Address.parse(Address.LOOPBACK).withPort(0);
    private @Nullable Target target;
    private boolean closed;

    /** What the volume's disk does wrong. */
    public enum Fault {
        /** Nothing. */
        NONE,
        /** Reads fail with Unrecovered Read Error. */
        READ_ERROR,
        /** Writes fail with Write Fault. */
        WRITE_ERROR,
        /** Writes fail with Capacity Exceeded. */
        DISK_FULL,
        /** I/O waits until the fault is changed or the target stopped. */
        STALL
    }

    private EmbeddedTarget(long size, int blockSize) throws IOException {
        VolumeSpec shape = new VolumeSpec(VolumeSpec.Kind.NULL, null, Math.max(size, 0), blockSize, false);
        image = Files.createTempFile("blockwire-", ".img").toRealPath();
        volume = new VolumeSpec(VolumeSpec.Kind.FILE, image, shape.size(), blockSize, false);
    }

    /**
     * Starts one with blocks of 512 bytes.
     *
     * @param size of the volume, in bytes
     * @return the running target, which the caller closes
     * @throws IOException if it cannot start
     */
    public static EmbeddedTarget start(long size) throws IOException {
        return start(size, 512);
    }

    /**
     * Starts one.
     *
     * @param size of the volume, in bytes
     * @param blockSize 512 or 4096
     * @return the running target, which the caller closes
     * @throws IOException if it cannot start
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

    /** {@return the volume's URI} It stays the same across restarts. */
    public synchronized String uri() {
        return new VolumeUri(address, Export.DEFAULT_NQN, 1).toString();
    }

    /** {@return the raw image that holds the volume's bytes} */
    public Path image() {
        return image;
    }

    /**
     * Has the disk misbehave from now on, also after a restart.
     *
     * @param newFault {@link Fault#NONE} to mend it
     */
    public void setFault(Fault newFault) {
        fault = requireNonNull(newFault);
        onFaultChange.run();
    }

    /** Disconnects every host, and refuses them until {@link #restart}. */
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
     * Stops it if it runs, and starts it again with the same port, data and identity.
     *
     * @throws IOException if it cannot start
     */
    public synchronized void restart() throws IOException {
        if (closed) {
            throw new IllegalStateException("the target is closed");
        }
        stop();
        Environment environment = Environment.embedded(null).withState(state).withDisks(real -> {
            MisbehavingDisks disks = new MisbehavingDisks(real, () -> fault);
            onFaultChange = disks::wake;
            return disks;
        });
        try {
            Platform.check();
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

    /** Stops it, and leaves no thread, socket or file. */
    @Override
    public synchronized void close() {
        closed = true;
        stop();
        boolean _ = image.toFile().delete();
    }
}
