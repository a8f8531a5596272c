package io.blockwire.csi.controller;

import io.blockwire.csi.model.CsiException;
import io.blockwire.wire.text.InputException;
import io.grpc.Status;
import java.util.Comparator;
import java.util.List;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * One page of a list, in the order of the items' ids. The token is the last id of the previous page, so it stays valid
 * when items come and go. Immutable.
 */
record Page<T>(List<T> items, String nextToken) {
    /** With a {@code maxEntries} of 0, the page has all further items. */
    static <T> Page<T> of(
            Stream<T> all, Function<T, String> idOf, int maxEntries, String token, Predicate<String> isId) {
        if (maxEntries < 0) {
            throw new InputException("max_entries is negative");
        } else if (!token.isEmpty() && !isId.test(token)) {
            throw new CsiException(Status.Code.ABORTED, "the starting token is not valid; list from the start");
        }
        List<T> rest = all.filter(item -> idOf.apply(item).compareTo(token) > 0)
                .sorted(Comparator.comparing(idOf))
                .toList();
        return maxEntries == 0 || rest.size() <= maxEntries
                ? new Page<>(rest, "")
                : new Page<>(rest.subList(0, maxEntries), idOf.apply(rest.get(maxEntries - 1)));
    }
}
