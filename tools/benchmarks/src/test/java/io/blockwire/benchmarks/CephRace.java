package io.blockwire.benchmarks;

import io.blockwire.fabric.testing.CephTestCluster;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;

/** Our load tool through a gateway, against {@code rbd bench} straight on the image. Ceph shares their machine. */
final class CephRace {
    private static final int IMAGE_MIB = 512;
    private static final Pattern RATE = Pattern.compile("elapsed: .*ops/sec: +([0-9.]+)");

    private CephRace() {}

    static void run(Track track) throws IOException {
        if (!Files.exists(Path.of("/usr/bin/ceph-osd"))) {
            track.report().note("It needs the packages ceph-mon, ceph-osd and ceph-common.");
            return;
        }
        race(track, "bluestore", List.of(32, 1));
        race(track, "memstore", List.of(32));
    }

    private static void race(Track track, String store, List<Integer> depths) throws IOException {
        try (CephTestCluster ceph =
                new CephTestCluster(Track.ROOT.resolve("tools/ceph/cluster").toString(), store)) {
            String image = ceph.createImage(IMAGE_MIB);
            ceph.rbd("bench", image, "--io-type=write", "--io-size=4M", "--io-total=" + IMAGE_MIB + "M");
            String tables = "[export.default]\nallow-any-host = true\nvolume.1.source = 'rbd:rbd/" + image + "'\n";
            try (Server gateway = Server.configured(track, Track.ANY_CPU, tables + ceph.tomlTable())) {
                for (int depth : depths) {
                    for (String pattern : List.of("randread", "randwrite")) {
                        Load load = new Load(pattern, 4, depth, 1);
                        OurBench ours = new OurBench(track);
                        ours.run(gateway, load, TcpRaces.WARM_UP);
                        long count = (long) direct(ceph, image, load, 200L * depth + 1000) * (track.seconds() + 1);
                        Heat<Double> heat = track.heat(
                                () -> ours.run(gateway, load, track.seconds()).iops(),
                                () -> direct(ceph, image, load, count));
                        track.report().add(heat.compare(store + ", " + load, "IOPS", true, Double::doubleValue));
                    }
                }
            }
        }
    }

    private static double direct(CephTestCluster ceph, String image, Load load, long count) {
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
