package io.blockwire.benchmarks;

import io.blockwire.fabric.testing.CephTestCluster;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;

/**
 * The benchmark {@code ceph}: compares {@code blockwire bench} through a Blockwire gateway with {@code rbd bench}
 * directly on the same RBD image. The Ceph cluster runs on the same machine. Stateless.
 */
final class CephBenchmark {
    private static final int IMAGE_MIB = 512;
    private static final Pattern RATE = Pattern.compile("elapsed: .*ops/sec: +([0-9.]+)");

    private CephBenchmark() {}

    static void run(BenchmarkContext context) throws IOException {
        if (!Files.exists(Path.of("/usr/bin/ceph-osd"))) {
            context.report().note("It needs the packages ceph-mon, ceph-osd and ceph-common.");
            return;
        }
        compare(context, "bluestore", List.of(32, 1));
        compare(context, "memstore", List.of(32));
    }

    private static void compare(BenchmarkContext context, String store, List<Integer> depths) throws IOException {
        try (CephTestCluster ceph = new CephTestCluster(
                BenchmarkContext.ROOT.resolve("tools/ceph/cluster").toString(), store)) {
            String image = ceph.createImage(IMAGE_MIB);
            ceph.rbd("bench", image, "--io-type=write", "--io-size=4M", "--io-total=" + IMAGE_MIB + "M");
            String tables = "[export.default]\nallow-any-host = true\nvolume.1.source = 'rbd:rbd/" + image + "'\n";
            try (TargetProcess gateway =
                    TargetProcess.startWithConfig(context, BenchmarkContext.ANY_CPU, tables + ceph.tomlTable())) {
                for (int depth : depths) {
                    for (String pattern : List.of("randread", "randwrite")) {
                        LoadSpec load = new LoadSpec(pattern, 4, depth, 1);
                        BlockwireBench ours = new BlockwireBench(context);
                        ours.run(gateway, load, Lineup.WARM_UP_SECONDS);
                        long count = (long) direct(ceph, image, load, 200L * depth + 1000) * (context.seconds() + 1);
                        PairedRuns<Double> paired = context.paired(
                                () -> ours.run(gateway, load, context.seconds()).iops(),
                                () -> direct(ceph, image, load, count));
                        context.report().add(paired.compare(store + ", " + load, "IOPS", true, Double::doubleValue));
                    }
                }
            }
        }
    }

    /** Runs {@code count} I/Os with {@code rbd bench}, and returns its IOPS. */
    private static double direct(CephTestCluster ceph, String image, LoadSpec load, long count) {
        String output = new String(
                ceph.rbd(
                        "bench",
                        image,
                        "--id=gateway",
                        "--rbd-cache=false",
                        "--io-pattern=rand",
                        "--io-type=" + load.pattern().replace("rand", ""),
                        "--io-size=" + load.kib() + "K",
                        "--io-threads=" + load.depth(),
                        "--io-total=" + count * load.kib() + "K"),
                StandardCharsets.UTF_8);
        return Double.parseDouble(
                RATE.matcher(output).results().toList().getLast().group(1));
    }
}
