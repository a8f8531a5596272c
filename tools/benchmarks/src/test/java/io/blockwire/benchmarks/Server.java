package io.blockwire.benchmarks;

import com.fasterxml.jackson.databind.JsonNode;
import io.blockwire.fabric.Resource;
import io.blockwire.target.config.Export;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;

/** A target on loopback. All of them share one CPU, so each is frozen except while it is measured. */
record Server(String name, Child process, int port) implements Resource {
    static final String HOST = "127.0.0.1";

    /** Blockwire with its defaults. It returns as soon as that is ready, and not frozen. */
    static Server ours(Track track, List<String> jvmOptions, String... arguments) {
        return ours(track, "nvme+tcp", jvmOptions, arguments);
    }

    static Server ours(Track track, String scheme, List<String> jvmOptions, String... arguments) {
        int port = freePort();
        return start(
                track,
                Track.TARGET_CPU,
                port,
                jvmOptions,
                Stream.concat(Stream.of("--listen=" + scheme + "://" + HOST + ":" + port), Stream.of(arguments))
                        .toList());
    }

    /** On NVMe/TCP, with the rest of its configuration given. */
    static Server configured(Track track, int cpu, String tables) throws IOException {
        int port = freePort();
        forgetVolumes(track);
        Path file = Files.writeString(
                track.folder().resolve("blockwire.toml"),
                "listen = ['nvme+tcp://" + HOST + ":" + port + "']\n" + tables);
        return start(track, cpu, port, List.of(), List.of("--config=" + file));
    }

    private static Server start(Track track, int cpu, int port, List<String> jvmOptions, List<String> arguments) {
        String options = String.join(" ", jvmOptions) + " " + System.getenv().getOrDefault("BLOCKWIRE_JAVA_OPTS", "");
        List<String> command = new ArrayList<>(List.of(
                "env", "BLOCKWIRE_JAVA_OPTS=" + options, Track.LAUNCHER, "serve", "--state-dir=" + stateOf(track)));
        command.addAll(arguments);
        Child process = track.start("blockwire", cpu, command);
        process.await(() -> process.output().lines().anyMatch("ready"::equals));
        return new Server("Blockwire", process, port);
    }

    /** With no memory of earlier volumes. */
    static Server ours(Track track, String... arguments) {
        forgetVolumes(track);
        return ours(track, List.of(), arguments);
    }

    static void forgetVolumes(Track track) {
        try (Stream<Path> files = Files.walk(Files.createDirectories(stateOf(track)))) {
            files.sorted(Comparator.reverseOrder())
                    .forEach(file -> file.toFile().delete());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static Path stateOf(Track track) {
        return track.folder().resolve("state");
    }

    /** What {@code blockwire status} says of ours. */
    static JsonNode status(Track track) {
        return OurBench.parse(track.start(
                        "status",
                        Track.LOAD_CPU,
                        List.of(Track.LAUNCHER, "status", "--json", "--state-dir=" + stateOf(track)))
                .finish(Duration.ZERO));
    }

    static int freePort() {
        try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.getByName(HOST))) {
            return socket.getLocalPort();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    String uri() {
        return uri(1);
    }

    String uri(int nsid) {
        return "nvme+tcp://" + HOST + ":" + port + "/" + Export.DEFAULT_NQN + "/" + nsid;
    }

    Server freeze() {
        process.signal("STOP");
        return this;
    }

    <T> T awake(Function<Server, T> measurement) {
        process.signal("CONT");
        T result = measurement.apply(this);
        freeze();
        return result;
    }

    @Override
    public void close() {
        try (process) {
            process.signal("CONT");
        }
    }
}
