package io.blockwire.benchmarks;

import io.blockwire.fabric.linux.Numa;
import io.blockwire.target.config.Export;
import io.blockwire.target.config.Limits;
import io.blockwire.tools.text.Json;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.SafeText;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** A build of SPDK, and the settings of its target that the benchmarks try in order to find the fastest. Immutable. */
record Spdk(Path folder) {
    private static final String TLS_SOCKETS = "ssl";

    static final Network DEFAULTS = new Network("posix", 4096, Option.MSG_ZEROCOPY, Option.PIPE);
    static final Network PLAIN = new Network("posix", 4096, Option.PIPE);
    static final List<Network> FOR_FILES = List.of(DEFAULTS, PLAIN, new Network("posix", 4096));
    static final List<Network> FOR_RAM = Stream.concat(
                    FOR_FILES.stream(),
                    Stream.of(
                            new Network("posix", 128 << 10),
                            new Network("posix", 4096, Option.ZCOPY, Option.PIPE),
                            new Network("posix", 4096, Option.ZCOPY),
                            new Network("uring", 4096, Option.PIPE)))
            .toList();

    /** The settings for hundreds of queues, where large in-capsule buffers would take gigabytes. */
    static final List<Network> FOR_MANY =
            FOR_RAM.stream().filter(each -> each.inCapsule == 4096).toList();

    /** The settings for TLS. The sockets of SPDK's {@code ssl} implementation have buffers of only 4 KiB by default. */
    static final List<Network> FOR_TLS = List.of(
            new Network(TLS_SOCKETS, 4096, Option.PIPE),
            new Network(TLS_SOCKETS, 4096, Option.PIPE, Option.LARGE_BUFFERS),
            new Network(TLS_SOCKETS, 4096, Option.PIPE, Option.LARGE_BUFFERS, Option.QUICK_ACK),
            new Network(TLS_SOCKETS, 4096, Option.LARGE_BUFFERS, Option.QUICK_ACK),
            new Network(TLS_SOCKETS, 4096, Option.PIPE, Option.LARGE_BUFFERS, Option.QUICK_ACK, Option.ZCOPY),
            new Network(TLS_SOCKETS, 128 << 10, Option.PIPE, Option.LARGE_BUFFERS, Option.QUICK_ACK));

    private static final int HUGE_PAGES = 4096;

    enum Option {
        MSG_ZEROCOPY,
        /** SPDK's receive pipe, a read-ahead buffer for each socket. */
        PIPE,
        /** The transport's zero-copy mode, in which the socket reads and writes the bdev's own memory. */
        ZCOPY,
        /** Socket buffers of 2 MiB, which is the default without TLS. */
        LARGE_BUFFERS,
        QUICK_ACK
    }

    /**
     * The settings of SPDK's TCP transport: the socket implementation, the in-capsule data size in bytes, and options.
     */
    record Network(String sockets, int inCapsule, List<Option> options) {
        Network(String sockets, int inCapsule, Option... options) {
            this(sockets, inCapsule, List.of(options));
        }

        boolean isTls() {
            return sockets.equals(TLS_SOCKETS);
        }
    }

    /** The RPC that creates SPDK's block device, which is named "volume". */
    record Bdev(String method, Map<String, Object> parameters) {
        static Bdev ram(int mib) {
            return new Bdev(
                    "bdev_malloc_create", Json.object("name", "volume", "num_blocks", mib * 2048, "block_size", 512));
        }

        static Bdev none(int mib) {
            return new Bdev("bdev_null_create", ram(mib).parameters);
        }

        /** Returns a bdev on a file, which SPDK opens with O_DIRECT. */
        static Bdev file(String engine, Path file) {
            return new Bdev(
                    "bdev_" + engine + "_create",
                    Json.object("name", "volume", "filename", file.toString(), "block_size", 512));
        }
    }

    static Spdk at(Path folder) {
        Spdk spdk = new Spdk(folder.toAbsolutePath());
        for (String name : List.of("nvmf_tgt", "iscsi_tgt", "spdk_nvme_perf")) {
            if (!Files.isExecutable(Path.of(spdk.program(name)))) {
                throw new InputException("--spdk: there is no " + SafeText.quoted(spdk.program(name))
                        + "; name the folder that SPDK was built in");
            }
        }
        if (Numa.freeHugePages(Numa.nodesByCpu().getOrDefault(BenchmarkContext.TARGET_CPU, 0)) < HUGE_PAGES) {
            throw new InputException("SPDK needs huge pages: mount hugetlbfs, and `sysctl vm.nr_hugepages=" + HUGE_PAGES
                    + "` for each node");
        }
        return spdk;
    }

    String program(String name) {
        return folder.resolve("build/bin").resolve(name).toString();
    }

    static String mask(int cpu) {
        return "0x" + BigInteger.ONE.shiftLeft(cpu).toString(16);
    }

    /**
     * Starts SPDK's target, and returns as soon as it listens. The process is left running, not paused with SIGSTOP.
     */
    TargetProcess serve(BenchmarkContext context, Network network, Bdev volume) {
        int port = TargetProcess.freePort();
        ChildProcess process = start(context, "nvmf_tgt", network, volume, nvmf(network, port));
        process.await(() -> process.output().contains("Target Listening on"));
        return new TargetProcess(network + ", " + volume.method, process, port);
    }

    /** Starts SPDK's iSCSI target, as {@link #serve} starts its NVMe target. */
    TargetProcess serveIscsi(BenchmarkContext context, Network network, Bdev volume) {
        int port = TargetProcess.freePort();
        ChildProcess process = start(context, "iscsi_tgt", network, volume, iscsi(port));
        process.await(() -> TargetProcess.isListening(port));
        return new TargetProcess(network + ", " + volume.method, process, "iscsi", port);
    }

    private ChildProcess start(
            BenchmarkContext context, String name, Network network, Bdev volume, Map<String, Object> protocol) {
        Path config = context.folder().resolve("spdk.json");
        Map<String, Object> options = Json.object(
                "impl_name",
                network.sockets,
                "enable_zerocopy_send_server",
                network.options.contains(Option.MSG_ZEROCOPY),
                "enable_recv_pipe",
                network.options.contains(Option.PIPE),
                "enable_quickack",
                network.options.contains(Option.QUICK_ACK));
        if (network.options.contains(Option.LARGE_BUFFERS)) {
            options.putAll(Map.of("recv_buf_size", 2 << 20, "send_buf_size", 2 << 20));
        }
        Map<String, Object> sockets = subsystem(
                "sock",
                call("sock_set_default_impl", "impl_name", network.sockets),
                Json.object("method", "sock_impl_set_options", "params", options));
        Map<String, Object> keyring = subsystem(
                "keyring",
                call(
                        "keyring_file_add_key",
                        "name",
                        "racer",
                        "path",
                        context.tlsKeyFile().toString()));
        Map<String, Object> bdev = subsystem("bdev", Json.object("method", volume.method, "params", volume.parameters));
        try {
            Files.writeString(
                    config, Json.format(Json.object("subsystems", List.of(keyring, sockets, bdev, protocol))));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return context.start(
                "spdk",
                BenchmarkContext.TARGET_CPU,
                List.of(
                        program(name),
                        "--json",
                        config.toString(),
                        "-m",
                        mask(BenchmarkContext.TARGET_CPU),
                        "--disable-cpumask-locks",
                        "--no-pci",
                        "--no-rpc-server"));
    }

    private static Map<String, Object> iscsi(int port) {
        int depth = Limits.DEFAULT_QUEUE_DEPTH;
        return subsystem(
                "iscsi",
                call("iscsi_set_options", "max_sessions", 8, "max_queue_depth", depth),
                call(
                        "iscsi_create_initiator_group",
                        "tag",
                        1,
                        "initiators",
                        List.of("ANY"),
                        "netmasks",
                        List.of("ANY")),
                call(
                        "iscsi_create_portal_group",
                        "tag",
                        1,
                        "portals",
                        List.of(Json.object("host", TargetProcess.HOST, "port", "" + port))),
                call(
                        "iscsi_create_target_node",
                        "name",
                        Export.DEFAULT_IQN,
                        "alias_name",
                        "race",
                        "pg_ig_maps",
                        List.of(Json.object("pg_tag", 1, "ig_tag", 1)),
                        "luns",
                        List.of(Json.object("bdev_name", "volume", "lun_id", 0)),
                        "queue_depth",
                        depth,
                        "disable_chap",
                        true));
    }

    private static Map<String, Object> nvmf(Network network, int port) {
        String nqn = Export.DEFAULT_NQN;
        return subsystem(
                "nvmf",
                call(
                        "nvmf_create_transport",
                        "trtype",
                        "TCP",
                        "in_capsule_data_size",
                        network.inCapsule,
                        "zcopy",
                        network.options.contains(Option.ZCOPY)),
                call("nvmf_create_subsystem", "nqn", nqn, "allow_any_host", !network.isTls()),
                call("nvmf_subsystem_add_host", "nqn", nqn, "host", LoadGenerator.hostNqn(0), "psk", "racer"),
                call("nvmf_subsystem_add_ns", "nqn", nqn, "namespace", Json.object("bdev_name", "volume")),
                call(
                        "nvmf_subsystem_add_listener",
                        "nqn",
                        nqn,
                        "secure_channel",
                        network.isTls(),
                        "listen_address",
                        Json.object(
                                "trtype",
                                "TCP",
                                "adrfam",
                                "IPv4",
                                "traddr",
                                TargetProcess.HOST,
                                "trsvcid",
                                "" + port)));
    }

    private static Map<String, Object> subsystem(String subsystem, Object... calls) {
        return Json.object("subsystem", subsystem, "config", List.of(calls));
    }

    private static Map<String, Object> call(String method, Object... parameters) {
        return Json.object("method", method, "params", Json.object(parameters));
    }
}
