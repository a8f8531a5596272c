package io.blockwire.target.nvme;

import java.util.OptionalInt;
import java.util.function.IntPredicate;

/**
 * The controller ids (CNTLIDs) that one target may assign in a subsystem. They are assigned in a cycle, so that a
 * host's stale CNTLID stays unused for as long as possible. The conductor (control-plane) thread owns it.
 */
final class CntlidRange {
    private int first;
    private int count;

    /** The CNTLID that was assigned most recently. */
    private int last;

    CntlidRange(int first, int count) {
        set(first, count);
    }

    void set(int newFirst, int newCount) {
        first = newFirst;
        count = newCount;
    }

    /** Returns the next CNTLID that is not in use, or empty if all are: a target may have more connections than ids. */
    OptionalInt next(IntPredicate inUse) {
        for (int tried = 0; tried < count; tried++) {
            last = last < first || last >= first + count - 1 ? first : last + 1;
            if (!inUse.test(last)) {
                return OptionalInt.of(last);
            }
        }
        return OptionalInt.empty();
    }
}
