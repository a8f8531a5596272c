package io.blockwire.tools.bench.job;

import java.util.Arrays;
import java.util.BitSet;
import org.jspecify.annotations.Nullable;

/**
 * The I/Os of one copy of a job, one after another. Two with the same arguments give the same ones, which is how a
 * pass is read back. It allocates nothing.
 */
public final class Workload {
    /** Stands for the time at which an I/O without a rate is due. */
    public static final long AT_ONCE = -1;

    /** Beyond this many blocks, a load of mixed sizes does without a map of those that it has visited. */
    private static final long MAX_MAPPED = 1L << 30;

    private final Access access;
    private final Region region;
    private final Job.Timing timing;
    private final SplitMix64 dice;
    private final boolean random;
    private final Direction only;
    private final boolean mixed;
    private final boolean[] rated = new boolean[Direction.ALL.size()];
    private final int unit;
    private final long units;
    private final @Nullable BitSet visited;
    private final @Nullable Distribution distribution;
    private final long[] positions = new long[Direction.ALL.size()];
    private final double[] dueNs = new double[Direction.ALL.size()];
    private long key;
    private long count;
    private long passBytes;

    private Direction direction;
    private long offset;
    private int length;
    private long due;

    public Workload(Job job, Region region, int number) {
        this.region = region;
        access = job.access();
        timing = job.timing();
        dice = new SplitMix64(access.seed() + SplitMix64.mix(number));
        random = access.mode().isRandom();
        mixed = access.mode().has(Direction.READ) && access.mode().has(Direction.WRITE);
        only = access.mode().has(Direction.WRITE)
                ? Direction.WRITE
                : access.mode().has(Direction.READ) ? Direction.READ : Direction.TRIM;
        direction = only;
        Direction.ALL.forEach(each -> rated[each.index()] =
                timing.rates().get(each.index()) + timing.iopsRates().get(each.index()) > 0);
        boolean uneven = access.minSize() != access.maxSize();
        unit = access.alignment() != 0 ? access.alignment() : access.grain();
        units = region.length() / unit;
        distribution = access.distribution() == null && uneven && units > MAX_MAPPED
                ? Distribution.UNIFORM
                : access.distribution();
        visited = random && distribution == null && uneven ? new BitSet((int) units) : null;
        beginPass();
    }

    /** A pass moves as many bytes as the region has. */
    public boolean isPassOver() {
        return passBytes >= region.length();
    }

    public void beginPass() {
        key = dice.next();
        count = 0;
        passBytes = 0;
        Arrays.fill(positions, 0);
        if (visited != null) {
            visited.clear();
        }
    }

    /** Moves on to the next I/O. */
    public void advance() {
        direction = mixed ? chooseDirection() : only;
        int index = direction.index();
        length = access.sizes().get(index).draw(dice);
        if (!random) {
            nextInOrder(index, access.skip());
        } else if (access.skip() > 1 && count % access.skip() != 0) {
            nextInOrder(0, 0);
        } else {
            nextAtRandom();
            positions[0] = offset + length;
        }
        count++;
        passBytes += length;
        due = rated[index] ? (long) dueNs[index] : AT_ONCE;
        if (rated[index]) {
            long rate = timing.rates().get(index);
            long iops = timing.iopsRates().get(index);
            double gap = Math.max(rate == 0 ? 0 : 1e9 * length / rate, iops == 0 ? 0 : 1e9 / iops);
            dueNs[index] += timing.poisson() ? -gap * Math.log(1 - dice.fraction()) : gap;
        }
    }

    /** As in fio, two rates decide the mix. */
    private Direction chooseDirection() {
        int reads = access.readPercent();
        boolean read = (rated[0] && rated[1] && reads % 100 != 0) ? dueNs[0] <= dueNs[1] : dice.below(100) < reads;
        return read ? Direction.READ : Direction.WRITE;
    }

    private void nextInOrder(int cursor, long skip) {
        long position = positions[cursor];
        offset = position >= region.length() ? 0 : Math.floorMod(position, region.length());
        length = (int) Math.min(length, region.length() - offset);
        positions[cursor] = offset + length + skip;
    }

    private void nextAtRandom() {
        if (distribution != null) {
            offset = distribution.draw(dice, (region.length() - length) / unit + 1, unit) * unit;
        } else if (visited == null) {
            offset = SplitMix64.permute(count, units, key) * unit;
        } else {
            int first = visited.nextClearBit((int) dice.below(units));
            first = first < units ? first : visited.nextClearBit(0);
            int taken = 1;
            while (taken < length / unit && first + taken < units && !visited.get(first + taken)) {
                taken++;
            }
            visited.set(first, first + taken);
            offset = (long) first * unit;
            length = taken * unit;
        }
    }

    public Direction direction() {
        return direction;
    }

    /** On the volume. */
    public long offset() {
        return region.start() + offset;
    }

    public int length() {
        return length;
    }

    /** When it should start, counted from the first; or {@link #AT_ONCE}. */
    public long dueNs() {
        return due;
    }
}
