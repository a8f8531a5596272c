package io.blockwire.tools;

import com.fasterxml.jackson.databind.JsonNode;
import io.blockwire.fabric.FabricException;
import io.blockwire.target.state.StateDirectory;
import io.blockwire.tools.client.ApiClient;
import io.blockwire.tools.text.Json;
import io.blockwire.wire.nvme.Nqn;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import picocli.CommandLine;
import picocli.CommandLine.Parameters;

/**
 * The hidden {@code rehearse} command: the training run for the JDK's ahead-of-time cache of classes and profiles. It
 * runs {@code serve} on other threads, and {@code bench}, {@code status} and the API's client on the main thread. Only
 * the launcher and the package build use the command, which is not a supported interface.
 */
@CommandLine.Command(name = "rehearse", hidden = true)
final class AotTrainingCommand implements Callable<Integer> {
    private static final Pattern LISTENER = Pattern.compile("listening on ([^;\\s]+)");
    private static final long START_TIMEOUT_NS = TimeUnit.SECONDS.toNanos(60);
    private static final long POLL_NS = TimeUnit.MILLISECONDS.toNanos(20);

    @Parameters(description = "An empty folder.")
    private Path folder = Path.of("");

    @Override
    public Integer call() throws IOException {
        String state = "--state-dir=" + folder.resolve("state");
        String soft = "--rdma-provider=soft";
        String host = Nqn.ofUuid(UUID.randomUUID());
        Path config = Files.writeString(folder.resolve("blockwire.toml"), """
                listen = ["nvme+tcp://127.0.0.1:0", "nvme+rdma://127.0.0.1:0"]
                [export.default]
                hosts = ["%s"]
                volume.1.source = "ram:4M"
                volume.2.source = "disk.img,size=4M"
                [storage.default]
                source = "volumes"
                """.formatted(host));
        String banner = serve(state, soft, "--config=" + config);
        // A second daemon takes the other paths of a start: volumes as arguments, and a state folder with records.
        Path secondState = Files.createDirectories(folder.resolve("second"));
        try (Stream<Path> files = Files.list(folder.resolve("state"))) {
            for (Path file : files.filter(Files::isRegularFile).toList()) {
                Files.copy(file, secondState.resolve(file.getFileName()));
            }
        }
        serve(
                "--state-dir=" + secondState,
                "--listen=iscsi://127.0.0.1:0",
                "ram:4M",
                folder.resolve("second.img") + ",size=4M");
        List<String> addresses =
                LISTENER.matcher(banner).results().map(found -> found.group(1)).toList();
        for (String address : addresses) {
            run(
                    "bench",
                    soft,
                    "--host-nqn=" + host,
                    "--force",
                    "--output-format=normal,json",
                    "--rw=randwrite",
                    "--iodepth=16",
                    "--verify=crc32c",
                    "--name=small",
                    "--filename=" + address + "//1",
                    "--name=large",
                    "--bs=128k",
                    "--filename=" + address + "//2");
        }
        useApi(StateDirectory.of(folder.resolve("state")));

        // The status command tests the daemon's lock on the state folder, and a process cannot test a lock that it
        // holds itself. So status reads a copy of the daemon's counter file, in another folder.
        Files.copy(
                StateDirectory.of(folder.resolve("state")).counterFile(),
                StateDirectory.of(folder).counterFile());
        run("status", "--state-dir=" + folder, "--json");

        return 0;
    }

    /** Loads the classes of the API's client and server, which every command for volumes needs. */
    private static void useApi(StateDirectory state) {
        try (ApiClient client = ApiClient.onSocket(state.controlSocket(), FabricException::new)) {
            JsonNode _ = client.change("PUT", "volumes/db", Json.object("size_bytes", 1 << 20), _ -> {});
            String _ = Json.format(client.list("volumes", ""));
        }
    }

    /** Starts a daemon on a thread of its own, and returns what it has printed once it is ready. */
    private static String serve(String... arguments) {
        String[] line = Stream.concat(Stream.of("serve", "--pool-size=32M"), Stream.of(arguments))
                .toArray(String[]::new);
        StringWriter banner = new StringWriter();
        Thread daemon = Thread.ofPlatform()
                .daemon()
                .start(() -> Main.commandLine().setOut(new PrintWriter(banner)).execute(line));
        for (long start = System.nanoTime(); !banner.toString().endsWith("ready\n"); LockSupport.parkNanos(POLL_NS)) {
            if (!daemon.isAlive() || System.nanoTime() - start > START_TIMEOUT_NS) {
                throw new FabricException("the daemon did not start");
            }
        }
        return banner.toString();
    }

    private static void run(String... arguments) {
        int _ = Main.commandLine().execute(arguments);
    }
}
