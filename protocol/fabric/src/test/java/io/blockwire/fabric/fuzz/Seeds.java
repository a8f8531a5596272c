package io.blockwire.fabric.fuzz;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Consumer;

/**
 * Helpers for the seed inputs that each fuzz harness returns from {@code seeds()}: one writes the seeds out as the
 * fuzzer's initial corpus, and one replays them in a test. Stateless.
 */
public final class Seeds {
    private Seeds() {}

    /** Writes a harness's seeds to a folder. The arguments are the harness's class name and the folder. */
    public static void main(String[] arguments) throws IOException, ReflectiveOperationException {
        List<?> seeds = (List<?>) Class.forName(arguments[0]).getMethod("seeds").invoke(null);
        Path folder = Files.createDirectories(Path.of(arguments[1]));
        for (int i = 0; i < seeds.size(); i++) {
            Files.write(folder.resolve("seed-" + i), (byte[]) seeds.get(i));
        }
    }

    /** Runs the harness on each seed twice: unchanged, and with three random bytes changed. */
    public static void replay(List<byte[]> seeds, Consumer<byte[]> harness) {
        SplittableRandom random = new SplittableRandom(1);
        for (byte[] seed : seeds) {
            harness.accept(seed);
            byte[] changed = seed.clone();
            random.ints(3, 0, seed.length).forEach(at -> changed[at] = (byte) random.nextInt());
            harness.accept(changed);
        }
    }
}
