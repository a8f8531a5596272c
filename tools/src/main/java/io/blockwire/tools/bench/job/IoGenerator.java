package io.blockwire.tools.bench.job;

import java.util.Arrays;
import java.util.BitSet;
import org.jspecify.annotations.Nullable;

/**
 * Generates the I/Os of one job instance: the direction, offset, length and due time of each. The sequence is
 * deterministic, so a second generator with the same arguments can replay the sequence, to find the written blocks to
 * verify.
 *
 * <p>Owned by the instance's thread. It allocates nothing per I/O.
 */
public final class IoGenerator {
    /** The value of {@link #dueNs()} for an I/O whose direction has no rate limit. */
    public static final long NO_RATE = -1;

    /**
     * The size limit (128 MiB) of the random map, the bitmap of blocks already visited. A region that needs a larger
     * map gets uniform random offsets instead, which may repeat.
     */
    private static final long MAX_RANDOM_MAP_BITS = 1L << 30;

    private final AccessPattern access;
    private final JobRegion region;
    private final Job.Timing timing;
    private final SplitMix64 random;
    private final boolean isRandom;
    private final IoDirection fixedDirection;
    private final boolean mixed;
    private final boolean[] hasRate = new boolean[IoDirection.ALL.size()];

    /** The alignment of random offsets. The region consists of {@link #unitCount} such units. */
    private final int unitBytes;

    private final long unitCount;

    /**
     * One bit for each {@link #unitBytes} of the region, set once the current sweep has visited those bytes. Only
     * variable block sizes need this map: with a fixed size, a permutation visits each block once.
     */
    private final @Nullable BitSet randomMap;

    private final @Nullable RandomDistribution distribution;

    /** For each direction, the next sequential offset within the region. Random jobs use only element 0. */
    private final long[] positions = new long[IoDirection.ALL.size()];

    /** For each direction, when its next I/O is due, counted from the first I/O. */
    private final double[] dueNs = new double[IoDirection.ALL.size()];

    private long permutationKey;
    private long passIos;
    private long passBytes;

    private IoDirection direction;
    private long offset;
    private int length;
    private long currentDueNs;

    public IoGenerator(Job job, JobRegion region, int globalIndex) {
        this.region = region;
        access = job.access();
        timing = job.timing();
        random = new SplitMix64(access.seed() + SplitMix64.mix(globalIndex));
        isRandom = access.mode().isRandom();
        mixed = access.mode().has(IoDirection.READ) && access.mode().has(IoDirection.WRITE);
        fixedDirection = access.mode().has(IoDirection.WRITE)
                ? IoDirection.WRITE
                : access.mode().has(IoDirection.READ) ? IoDirection.READ : IoDirection.TRIM;
        direction = fixedDirection;
        IoDirection.ALL.forEach(each -> hasRate[each.index()] =
                timing.byteRates().get(each.index()) + timing.iopsRates().get(each.index()) > 0);
        boolean variableSize = access.minSize() != access.maxSize();
        unitBytes = access.alignment() != 0 ? access.alignment() : access.granularity();
        unitCount = region.length() / unitBytes;
        distribution = access.distribution() == null && variableSize && unitCount > MAX_RANDOM_MAP_BITS
                ? RandomDistribution.UNIFORM
                : access.distribution();
        randomMap = isRandom && distribution == null && variableSize ? new BitSet((int) unitCount) : null;
        beginPass();
    }

    /**
     * Returns true when the current pass (sweep over the job's region) is complete: its I/Os add up to the region's
     * length.
     */
    public boolean isPassDone() {
        return passBytes >= region.length();
    }

    public void beginPass() {
        permutationKey = random.next();
        passIos = 0;
        passBytes = 0;
        Arrays.fill(positions, 0);
        if (randomMap != null) {
            randomMap.clear();
        }
    }

    /** Generates the next I/O, which the accessors then describe. */
    public void advance() {
        direction = mixed ? chooseDirection() : fixedDirection;
        int index = direction.index();
        length = access.sizes().get(index).next(random);
        if (!isRandom) {
            nextSequential(index, access.offsetModifier());
        } else if (access.offsetModifier() > 1 && passIos % access.offsetModifier() != 0) {
            nextSequential(0, 0);
        } else {
            nextRandom();
            positions[0] = offset + length;
        }
        passIos++;
        passBytes += length;
        currentDueNs = hasRate[index] ? (long) dueNs[index] : NO_RATE;
        if (hasRate[index]) {
            long rate = timing.byteRates().get(index);
            long iops = timing.iopsRates().get(index);
            double gapNs = Math.max(rate == 0 ? 0 : 1e9 * length / rate, iops == 0 ? 0 : 1e9 / iops);
            dueNs[index] += timing.poisson() ? -gapNs * Math.log(1 - random.nextDouble()) : gapNs;
        }
    }

    /**
     * Picks read or write for a mixed job. As in fio, if both directions have a rate limit, the limits decide the mix
     * instead of {@code rwmixread}.
     */
    private IoDirection chooseDirection() {
        int reads = access.readPercent();
        boolean read =
                (hasRate[0] && hasRate[1] && reads % 100 != 0) ? dueNs[0] <= dueNs[1] : random.nextBelow(100) < reads;
        return read ? IoDirection.READ : IoDirection.WRITE;
    }

    private void nextSequential(int cursor, long skip) {
        long position = positions[cursor];
        offset = position >= region.length() ? 0 : Math.floorMod(position, region.length());
        length = (int) Math.min(length, region.length() - offset);
        positions[cursor] = offset + length + skip;
    }

    private void nextRandom() {
        if (distribution != null) {
            offset = distribution.nextBlock(random, (region.length() - length) / unitBytes + 1, unitBytes) * unitBytes;
        } else if (randomMap == null) {
            offset = SplitMix64.permute(passIos, unitCount, permutationKey) * unitBytes;
        } else {
            int first = randomMap.nextClearBit((int) random.nextBelow(unitCount));
            first = first < unitCount ? first : randomMap.nextClearBit(0);
            int taken = 1;
            while (taken < length / unitBytes && first + taken < unitCount && !randomMap.get(first + taken)) {
                taken++;
            }
            randomMap.set(first, first + taken);
            offset = (long) first * unitBytes;
            length = taken * unitBytes;
        }
    }

    public IoDirection direction() {
        return direction;
    }

    /** Returns the current I/O's offset from the start of the volume, in bytes. */
    public long offset() {
        return region.start() + offset;
    }

    public int length() {
        return length;
    }

    /** Returns when the current I/O is due, counted from the first I/O, or {@link #NO_RATE} without a rate limit. */
    public long dueNs() {
        return currentDueNs;
    }
}
