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

/** A throwaway cluster. The Maven profile {@code ceph} says where its script is, and so that tests are to use it. */
public final class Ceph implements Resource {
    private static final String SCRIPT = System.getProperty("blockwire.test.ceph", "");
    private static Ceph shared;

    private final String script;
    private final String store;
    private final Path folder;
    private final AtomicInteger images = new AtomicInteger();
    private final Thread reaper = new Thread(() -> control("stop"));

    public Ceph(String script, String store) {
        this.store = store;
        this.script = script;
        try {
            folder = Files.createTempDirectory("ceph");
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        control("start");
        Runtime.getRuntime().addShutdownHook(reaper);
    }

    /** Whether the volume contract is to be held against Ceph, in place of the other stores. */
    public static boolean isWanted() {
        return !SCRIPT.isEmpty();
    }

    /** One for all tests that leave it running. */
    public static synchronized Ceph shared() {
        shared = shared == null ? new Ceph(SCRIPT, "memstore") : shared;
        return shared;
    }

    public String conf() {
        return folder.resolve("ceph.conf").toString();
    }

    /** As the user who has only an RBD client's rights. */
    public CephSettings settings() {
        return new CephSettings(conf(), "gateway", "");
    }

    /** The same, for the end of a configuration file. */
    public String table() {
        return "[ceph]\nconf = '" + conf() + "'\nuser = 'gateway'\n";
    }

    /** Makes one, and returns its name in the pool {@code rbd}. */
    public String image(int mib) {
        String name = "image" + images.incrementAndGet();
        rbd("create", name, "--size=" + mib + "M");
        return name;
    }

    public byte[] export(String image) {
        return rbd("export", image, "-");
    }

    /** Returns what it prints. */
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
            builder.environment().putAll(Map.of("CEPH_CONF", conf(), "CEPH_STORE", store));
            Process process = builder.start();
            byte[] out = process.getInputStream().readAllBytes();
            int status = process.onExit().join().exitValue();
            String complaint = Files.readString(errors);
            Files.delete(errors);
            if (status != 0) {
                throw new AssertionError(String.join(" ", command) + " failed: " + complaint);
            }
            return out;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public void close() {
        Runtime.getRuntime().removeShutdownHook(reaper);
        control("stop");
    }
}
