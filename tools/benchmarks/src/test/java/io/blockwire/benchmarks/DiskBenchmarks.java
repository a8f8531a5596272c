package io.blockwire.benchmarks;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.testing.RdmaProviderFixture;
import java.io.FileOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** The benchmarks {@code file}, {@code device} and {@code buffers}, which serve a disk over NVMe/TCP. Stateless. */
final class DiskBenchmarks {
    private static final LoadSpec LARGEST_READS = new LoadSpec("read", 1024, 32, 1);

    private DiskBenchmarks() {}

    static void file(BenchmarkContext context) throws IOException {
        try (Closer files = new Closer()) {
            // Blockwire locks its image, so the release needs another.
            compare(context, image(context, "volume.img", files), image(context, "second.img", files));
        }
    }

    static void device(BenchmarkContext context) throws IOException {
        if (!Files.isWritable(Path.of("/dev/loop-control"))) {
            context.report().note("It needs root, for loop devices.");
            return;
        }
        try (Closer devices = new Closer()) {
            Path file = image(context, "volume.img", devices);
            compare(context, loopDevice(context, file, devices), loopDevice(context, file, devices));
        }
    }

    static Path loopDevice(BenchmarkContext context, Path file, Closer devices) {
        String device = losetup(context, "--find", "--show", "--direct-io=on", file.toString());
        devices.defer(() -> losetup(context, "--detach", device));
        return Path.of(device);
    }

    private static String losetup(BenchmarkContext context, String... arguments) {
        List<String> command =
                Stream.concat(Stream.of("losetup"), Stream.of(arguments)).toList();
        return context.start("losetup", BenchmarkContext.ANY_CPU, command)
                .finish(Duration.ZERO)
                .strip();
    }

    private static void compare(BenchmarkContext context, Path disk, Path diskOfRelease) throws IOException {
        List<Comparison> all = new ArrayList<>();
        try (Lineup lineup = lineup(context, disk, diskOfRelease)) {
            lineup.addSpdk(Spdk.FOR_FILES, Spdk.Bdev.file("aio", disk), Spdk.Bdev.file("uring", disk));
            all.addAll(lineup.compare(
                    context.generator(),
                    LoadSpec.SINGLE_READS,
                    LoadSpec.SINGLE_WRITES,
                    LoadSpec.READS,
                    LoadSpec.WRITES,
                    LARGEST_READS,
                    new LoadSpec("write", 1024, 32, 1)));
        }
        try (Lineup lineup = lineup(context, disk, diskOfRelease)) {
            // SPDK's uring back end answers a flush without syncing.
            lineup.addSpdk(Spdk.FOR_FILES, Spdk.Bdev.file("aio", disk));
            all.addAll(lineup.compare(InProcessLoad.NVME, LoadSpec.SINGLE_WRITES.with(LoadSpec.Extra.FLUSHES)));
        }
        context.report().noteMean(all);
    }

    private static Lineup lineup(BenchmarkContext context, Path disk, Path diskOfRelease) throws IOException {
        Release release = Release.build(context);
        Lineup lineup = new Lineup(context, TargetProcess.startBlockwire(context, disk.toString()));
        lineup.addYardstick(release.serve(context, TargetProcess.NVME_TCP, diskOfRelease.toString()));
        return lineup;
    }

    /** Compares large reads of a file at the default settings with those from a pool that never limits them. */
    static void buffers(BenchmarkContext context) throws IOException {
        try (Closer files = new Closer();
                Lineup lineup = new Lineup(
                        context,
                        TargetProcess.startBlockwire(
                                context, image(context, "volume.img", files).toString()))) {
            lineup.addYardstick(TargetProcess.startBlockwire(
                            context.inSubfolder("ample"), // a daemon needs a state folder of its own
                            "--pool-size=4G",
                            image(context, "second.img", files).toString())
                    .named("Blockwire with a 4 GiB pool"));
            lineup.compare(context.generator(), LARGEST_READS);
        }
    }

    /** Creates an image in the output folder. Closing {@code files} deletes it. */
    static Path image(BenchmarkContext context, String name, Closer files) throws IOException {
        Path file = context.folder().resolve(name);
        files.defer(() -> file.toFile().delete());
        return fill(file);
    }

    /** Writes an image that has no holes, so that every read goes to the disk. */
    static Path fill(Path file) throws IOException {
        byte[] piece = RdmaProviderFixture.randomBytes(1 << 20, 1);
        try (FileOutputStream out = new FileOutputStream(file.toFile())) {
            for (int i = 0; i < TcpBenchmarks.VOLUME_MIB; i++) {
                out.write(piece);
            }
            out.getFD().sync();
        }
        return file;
    }
}
