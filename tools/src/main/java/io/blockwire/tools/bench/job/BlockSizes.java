package io.blockwire.tools.bench.job;

import io.blockwire.fabric.linux.Memory;
import java.math.BigInteger;
import java.util.List;
import java.util.function.ToIntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The sizes of one direction's I/Os: one, a range in steps of its least, or several by their shares. */
public final class BlockSizes {
    private static final int MAX = 1 << 30;

    private final int[] sizes;

    /** Empty for a range. */
    private final double[] totals;

    private final int min;
    private final int max;

    private BlockSizes(int[] sizes, double[] totals) {
        this.sizes = sizes;
        this.totals = totals;
        min = IntStream.of(sizes).min().orElseThrow();
        max = IntStream.of(sizes).max().orElseThrow();
    }

    /** For each direction. */
    static List<BlockSizes> of(Values values) {
        BlockSizes standard = new BlockSizes(new int[] {Memory.PAGE}, new double[0]);
        JobOption option = values.lastOf(JobOption.BS, JobOption.BSRANGE, JobOption.BSSPLIT)
                .orElse(JobOption.BS);
        ToIntFunction<String> size = text -> (int) values.number(text, 1, MAX);
        return values.perDirection(
                option,
                text -> {
                    if (option == JobOption.BSSPLIT) {
                        List<List<String>> pairs = Values.pairs(text);
                        return new BlockSizes(
                                pairs.stream()
                                        .map(List::getFirst)
                                        .mapToInt(size)
                                        .toArray(),
                                SplitMix64.runningTotals(Values.shares(
                                        pairs.stream().map(List::getLast).toList())));
                    }
                    String[] ends = option == JobOption.BS ? new String[] {text} : text.split("[-:]", 2);
                    return new BlockSizes(Stream.of(ends).mapToInt(size).toArray(), new double[0]);
                },
                standard);
    }

    public int min() {
        return min;
    }

    public int max() {
        return max;
    }

    /** What every size is a multiple of. */
    int grain() {
        return totals.length == 0
                ? min
                : IntStream.of(sizes).reduce(BlockSizes::gcd).orElseThrow();
    }

    static int gcd(int one, int other) {
        return BigInteger.valueOf(one).gcd(BigInteger.valueOf(other)).intValue();
    }

    int draw(SplitMix64 dice) {
        return min == max
                ? min
                : totals.length > 0 ? sizes[dice.pick(totals)] : min * (int) (1 + dice.below(max / min));
    }
}
