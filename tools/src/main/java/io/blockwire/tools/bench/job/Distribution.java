package io.blockwire.tools.bench.job;

import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.Text;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** Where a random I/O goes, when blocks are not each visited once. */
interface Distribution {
    Distribution UNIFORM = (dice, blocks, _) -> dice.below(blocks);

    /** One of {@code blocks} of {@code blockSize} bytes. */
    long draw(SplitMix64 dice, long blocks, int blockSize);

    static Distribution parse(String text, Values values) {
        String[] parts = text.toLowerCase(Locale.ROOT).split(" *: *", 2);
        String argument = parts.length > 1 ? parts[1] : "";
        return switch (parts[0]) {
            case "random" -> UNIFORM;
            case "zipf" -> zipf(argument.isEmpty() ? 1.1 : Values.decimal(argument, 0, 100));
            case "pareto" -> pareto(argument.isEmpty() ? 0.2 : Values.decimal(argument, 0, 0.999));
            case "normal", "gauss" -> normal(argument.isEmpty() ? 10 : Values.decimal(argument, 0, 100));
            case "zoned", "zoned_abs" -> zoned(Values.pairs(argument), parts[0].equals("zoned") ? null : values);
            default ->
                throw new InputException(
                        Text.quoted(text) + " is not one of random, zipf, pareto, normal, zoned, zoned_abs");
        };
    }

    /** The popular blocks are scattered, as in fio. */
    private static long scatter(double rank, long blocks) {
        return SplitMix64.permute(Math.clamp((long) rank, 0, blocks - 1), blocks, SplitMix64.GOLDEN);
    }

    /** By rejection from the integral of its density. */
    private static Distribution zipf(double theta) {
        double power = theta == 1 ? 1e-9 : 1 - theta;
        return (dice, blocks, _) -> {
            double low = Math.pow(1.5, power) / power - 1;
            double high = Math.pow(blocks + 0.5, power) / power;
            while (true) {
                double area = low + dice.fraction() * (high - low);
                long rank = Math.clamp(Math.round(Math.pow(area * power, 1 / power)), 1, blocks);
                if (rank == 1 || area >= Math.pow(rank + 0.5, power) / power - Math.pow((double) rank, -theta)) {
                    return scatter(rank - 1.0, blocks);
                }
            }
        };
    }

    /** The share {@code h} of the blocks gets the rest of the I/Os: 0.2 gives 80 to 20. */
    private static Distribution pareto(double h) {
        double power = Math.log(h) / Math.log(1 - h);
        return (dice, blocks, _) -> scatter(blocks * Math.pow(dice.fraction(), power), blocks);
    }

    private static Distribution normal(double percent) {
        return (dice, blocks, _) -> {
            double deviations = Math.sqrt(-2 * Math.log(1 - dice.fraction())) * Math.cos(2 * Math.PI * dice.fraction());
            return Math.floorMod((long) (blocks * (0.5 + deviations * percent / 100)), blocks);
        };
    }

    /** Each zone has its share of the I/Os, and a size: in per cent, or with {@code absolute} in bytes. */
    private static Distribution zoned(List<List<String>> zones, @Nullable Values absolute) {
        double[] shares = SplitMix64.runningTotals(
                Values.shares(zones.stream().map(List::getFirst).toList()));
        List<String> sizes = zones.stream().map(List::getLast).toList();
        double[] ends = SplitMix64.runningTotals(
                absolute == null
                        ? Values.shares(sizes)
                        : sizes.stream()
                                .map(size -> (double) absolute.size(size))
                                .toList());
        return (dice, blocks, blockSize) -> {
            int zone = dice.pick(shares);
            double start = zone == 0 ? 0 : ends[zone - 1];
            double at = start + dice.fraction() * (ends[zone] - start);
            return Math.min((long) (absolute == null ? at / 100 * blocks : at / blockSize), blocks - 1);
        };
    }
}
