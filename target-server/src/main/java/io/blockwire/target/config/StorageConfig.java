package io.blockwire.target.config;

import io.blockwire.fabric.ceph.CephSettings;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.SafeText;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A storage: a folder or a Ceph pool in which the target makes volumes on demand. Immutable.
 *
 * @param folder the absolute path of the folder; null for a Ceph pool
 * @param pool the Ceph pool; null for a folder
 * @param overcommit the most that the sizes of the storage's volumes may add up to, as a multiple of its capacity; 0
 *     for no limit
 */
public record StorageConfig(
        String name, @Nullable Path folder, @Nullable RbdSource pool, double overcommit) {
    /** The name of the storage that {@code serve --storage} makes, and that a request without a storage uses. */
    public static final String DEFAULT_NAME = "default";

    /** An empty file that tells a storage's folder from the empty mount point of a file system that is not mounted. */
    public static final String MARKER = ".blockwire-storage";

    private static final Pattern POOL = Pattern.compile("(?is)rbd *:(.*)");

    /** Parses a folder's path, or {@code rbd:POOL}. A relative path starts at {@code base}. */
    public static StorageConfig parse(String name, String source, Path base, CephSettings ceph, double overcommit) {
        Matcher pool = POOL.matcher(source.strip());
        if (pool.matches()) {
            return new StorageConfig(
                    name, null, RbdSource.parsePool(pool.group(1).strip(), ceph), overcommit);
        } else if (source.isBlank()) {
            throw new InputException("write the path of a folder, or rbd:POOL");
        }
        return new StorageConfig(name, VolumeSpec.resolve(base, source.strip()), null, overcommit);
    }

    /** Returns whether a file that exists is a snapshot in a storage's folder. It may block. */
    public static boolean isSnapshot(Path file) {
        try {
            Path real = file.toRealPath();
            return real.toString().matches(".*@[^/]+\\.\\p{XDigit}{15}\\.img")
                    && Files.exists(real.resolveSibling(MARKER));
        } catch (IOException e) {
            return false; // opening the file reports that
        }
    }

    /** Returns the folder's path or the pool's name, as printable text. */
    public String source() {
        return SafeText.printable(String.valueOf(pool != null ? pool : folder));
    }

    /** Returns a text that is the same for two storages only if they have the same folder or pool. */
    public String location() {
        return pool != null ? pool.storeLocation() : String.valueOf(folder);
    }
}
