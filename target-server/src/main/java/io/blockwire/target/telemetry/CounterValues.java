package io.blockwire.target.telemetry;

import java.util.AbstractMap;
import java.util.AbstractSet;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The values of one row's counters, in their subject's order. A hash map would take seven times the memory, and a
 * snapshot has a row for each connection. Immutable.
 */
final class CounterValues extends AbstractMap<Counter, Long> {
    private final List<Counter> counters;
    private final long[] values;

    CounterValues(List<Counter> counters, long[] values) {
        this.counters = counters;
        this.values = values;
    }

    @Override
    public @Nullable Long get(@Nullable Object counter) {
        int index = counter == null ? -1 : counters.indexOf(counter);
        return index < 0 ? null : values[index];
    }

    @Override
    public Set<Map.Entry<Counter, Long>> entrySet() {
        return new AbstractSet<>() {
            @Override
            public Iterator<Map.Entry<Counter, Long>> iterator() {
                return IntStream.range(0, values.length)
                        .mapToObj(index -> Map.entry(counters.get(index), values[index]))
                        .iterator();
            }

            @Override
            public int size() {
                return values.length;
            }
        };
    }
}
