package io.blockwire.fabric.testing;

import io.blockwire.fabric.Resource;
import io.blockwire.fabric.ceph.CephSettings;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;

/**
 * A temporary Ceph cluster for tests, which a script starts and stops. The Maven profile {@code ceph} sets the script's
 * path, and thereby enables the tests that use Ceph. Thread-safe.
 */
public final class CephTestCluster implements Resource {
    private static final String SCRIPT = System.getProperty("blockwire.test.ceph", "");
    private static CephTestCluster shared;

    private final String script;
    private final String objectStore;
    private final Path folder;
    private final AtomicInteger images = new AtomicInteger();
    private final Thread shutdownHook = new Thread(() -> control("stop"));

    /** Starts a cluster. {@code objectStore} is the OSD's back end: memstore or bluestore. */
    public CephTestCluster(String script, String objectStore) {
        this.objectStore = objectStore;
        this.script = script;
        try {
            folder = Files.createTempDirectory("ceph");
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        control("start");
        Runtime.getRuntime().addShutdownHook(shutdownHook);
    }

    /**
     * Returns whether the tests that all kinds of backing store share should run against Ceph instead of the others.
     */
    public static boolean isEnabled() {
        return !SCRIPT.isEmpty();
    }

    /** Returns the cluster that is shared by all tests that do not stop it. The first call starts the cluster. */
    public static synchronized CephTestCluster shared() {
        shared = shared == null ? new CephTestCluster(SCRIPT, "memstore") : shared;
        return shared;
    }

    public String conf() {
        return folder.resolve("ceph.conf").toString();
    }

    /** Returns the settings for the user "gateway", who has only the capabilities of an RBD client. */
    public CephSettings settings() {
        return new CephSettings(conf(), "gateway", "");
    }

    /** Returns {@link #settings} as a TOML table, to append to a configuration file. */
    public String tomlTable() {
        return "[ceph]\nconf = '" + conf() + "'\nuser = 'gateway'\n";
    }

    /** Creates an image in the pool {@code rbd}, and returns its name. */
    public String createImage(int mib) {
        String name = "image" + images.incrementAndGet();
        rbd("create", name, "--size=" + mib + "M");
        return name;
    }

    public byte[] export(String image) {
        return rbd("export", image, "-");
    }

    /** Runs the {@code rbd} command, and returns its standard output. */
    public byte[] rbd(String... arguments) {
        return run(Stream.concat(Stream.of("rbd"), Stream.of(arguments)).toArray(String[]::new));
    }

    public void control(String action) {
        run(script, action, folder.toString());
    }

    public byte[] run(String... command) {
        try {
            Path errors = Files.createTempFile("ceph", ".err");
            ProcessBuilder builder = new ProcessBuilder(command).redirectError(errors.toFile());
            builder.environment().putAll(Map.of("CEPH_CONF", conf(), "CEPH_STORE", objectStore));
            Process process = builder.start();
            byte[] out = process.getInputStream().readAllBytes();
            int status = process.onExit().join().exitValue();
            String errorOutput = Files.readString(errors);
            Files.delete(errors);
            if (status != 0) {
                throw new AssertionError(String.join(" ", command) + " failed: " + errorOutput);
            }
            return out;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public void close() {
        Runtime.getRuntime().removeShutdownHook(shutdownHook);
        control("stop");
    }
}
