package io.blockwire.tools.bench.job;

import io.blockwire.wire.text.EnumNames;
import io.blockwire.wire.text.Sizes;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A job's access pattern: the directions, sizes and offsets of its I/Os. See "I/O type" and "Block size" in fio(1).
 * Immutable.
 *
 * @param offsetModifier the number after the colon in {@code rw}: for sequential I/O, the bytes to skip after each I/O;
 *     for random I/O, how many I/Os to issue from each random offset
 * @param sizes the block sizes, indexed by direction
 * @param alignment the alignment of random offsets ({@code blockalign}), in bytes; 0 means the greatest common divisor
 *     of the block sizes
 * @param distribution the distribution of random offsets; null if each sweep over the job's region visits each block
 *     exactly once, as with fio's random map
 */
public record AccessPattern(
        Mode mode,
        long offsetModifier,
        int readPercent,
        List<BlockSizes> sizes,
        int alignment,
        @Nullable RandomDistribution distribution,
        long seed) {
    private static final long DEFAULT_SEED = 0x5EED;

    /** The values of fio's {@code rw} option. */
    public enum Mode {
        READ,
        WRITE,
        TRIM,
        RW,
        TRIMWRITE,
        RANDREAD,
        RANDWRITE,
        RANDTRIM,
        RANDRW,
        RANDTRIMWRITE;

        boolean isRandom() {
            return name().startsWith("RAND");
        }

        public boolean has(IoDirection direction) {
            return name().contains(direction.name()) || (name().endsWith("RW") && direction != IoDirection.TRIM);
        }

        /** Returns true if each block is trimmed and then written. */
        public boolean isTrimWrite() {
            return has(IoDirection.TRIM) && has(IoDirection.WRITE);
        }
    }

    static AccessPattern of(OptionValues values) {
        Mode mode = values.get(
                        JobOption.RW,
                        text -> EnumNames.parse(
                                Mode.class, text.replaceFirst(":.*", "").replaceFirst("(?i)readwrite", "rw")))
                .orElse(Mode.READ);
        long offsetModifier = values.get(
                        JobOption.RW,
                        text -> !text.contains(":")
                                ? 0L
                                : (text.contains(":-") ? -1 : 1) * values.size(text.replaceFirst(".*?:-?", "")))
                .orElse(0L);
        int reads = values.integer(JobOption.RWMIXREAD, 0, 100, 50);
        int writes = values.integer(JobOption.RWMIXWRITE, 0, 100, 50);
        RandomDistribution distribution = values.get(
                        JobOption.RANDOM_DISTRIBUTION, text -> RandomDistribution.parse(text, values))
                .orElse(RandomDistribution.UNIFORM);
        int alignment = values.integer(JobOption.BLOCKALIGN, 1, 1 << 30, 0);
        boolean usesRandomMap = distribution.equals(RandomDistribution.UNIFORM)
                && !values.flag(JobOption.NORANDOMMAP, false)
                && alignment == 0
                && offsetModifier <= 1;
        boolean repeats = values.flag(JobOption.RANDREPEAT, true);
        return new AccessPattern(
                mode,
                offsetModifier,
                values.lastOf(JobOption.RWMIXREAD, JobOption.RWMIXWRITE).equals(Optional.of(JobOption.RWMIXWRITE))
                        ? 100 - writes
                        : reads,
                BlockSizes.of(values),
                alignment,
                usesRandomMap ? null : distribution,
                values.get(JobOption.RANDSEED, values::size)
                        .orElse(
                                repeats
                                        ? DEFAULT_SEED
                                        : ThreadLocalRandom.current().nextLong()));
    }

    public boolean changesData() {
        return mode.has(IoDirection.WRITE) || mode.has(IoDirection.TRIM);
    }

    private Stream<BlockSizes> usedSizes() {
        return IoDirection.ALL.stream().filter(mode::has).map(direction -> sizes.get(direction.index()));
    }

    int minSize() {
        return usedSizes().mapToInt(BlockSizes::min).min().orElseThrow();
    }

    public int maxSize() {
        return usedSizes().mapToInt(BlockSizes::max).max().orElseThrow();
    }

    /** Returns the greatest common divisor of all block sizes that the job uses, in bytes. */
    int granularity() {
        return usedSizes()
                .mapToInt(BlockSizes::granularity)
                .reduce(BlockSizes::gcd)
                .orElseThrow();
    }

    /**
     * Returns true if each pass (sweep over the job's region) touches every block, in each I/O direction that the job
     * uses.
     */
    public boolean visitsEveryBlock() {
        return distribution == null
                && offsetModifier == 0
                && !(mode.has(IoDirection.READ) && mode.has(IoDirection.WRITE));
    }

    /** Returns the block size or its range for reports, such as {@code 4KiB-64KiB}. */
    public String describeSizes() {
        return (Sizes.format(minSize()) + (minSize() == maxSize() ? "" : "-" + Sizes.format(maxSize())))
                .replace(" ", "");
    }
}
