package io.blockwire.target.volume;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.loop.Fifo;
import io.blockwire.target.config.Limits;
import io.blockwire.target.store.Resumable;
import java.util.concurrent.atomic.AtomicIntegerFieldUpdater;
import java.util.function.BiPredicate;
import jdk.internal.vm.annotation.Contended;
import org.jspecify.annotations.Nullable;

/**
 * A volume's lock on byte ranges, which makes overlapping operations run in their order of arrival, across all pollers.
 * So a write that is stalled in a slow disk cannot overwrite a later write, nothing comes between a compare and its
 * write, and no read sees half of a write. Reads and Compares share a range, and all other operations lock theirs
 * exclusively. It is thread-safe, and no thread waits for a range: the operation is suspended, and resumed on its own
 * poller.
 *
 * <p>The volume is divided into regions of 128 KiB. An operation puts one {@link RangeNode} for each region that it
 * touches into a {@link RangeTable}, and meets only the operations of the same buckets there. So pollers share no lock,
 * and an operation's cost does not depend on how many others are in flight.
 *
 * <p>A <i>long range</i>, such as that of a large discard or of a barrier, would need too many nodes. It is one node in
 * a list that the volume has for long ranges, and it looks for conflicts in the buckets of all of its regions. Only
 * while that list is not empty do other operations lock it too. The list is always locked before any bucket.
 */
final class RangeLock {
    /** A region has 128 KiB. Larger regions would lengthen the lists of sequential I/O, and smaller ones add nodes. */
    private static final int REGION_SHIFT = 17;

    /** The most regions that the largest read or write touches. A range that touches more is a long range. */
    private static final int MAX_REGIONS = (Limits.MAX_TRANSFER >> REGION_SHIFT) + 1;

    /** The only bucket of {@link #longRanges}. */
    private static final int LIST = 0;

    private final RangeTable table;

    /** Added to a region's number to form its key, so that equal offsets of different volumes use different buckets. */
    private final long firstKey;

    private final RangeTable longRanges = new RangeTable(1, true);

    /** The last sequence number given to a node, while {@link #longRanges} was locked. */
    private long arrivals;

    /** One operation's state in a range lock. It belongs to the operation's poller, except for {@link #unblock}. */
    static class Entry extends Fifo.Member<Entry> {
        /** Added to {@link #blockers} when the operation is withdrawn, so that the count never reaches 0. */
        private static final int WITHDRAWN = 1 << 30;

        private static final AtomicIntegerFieldUpdater<Entry> BLOCKERS =
                AtomicIntegerFieldUpdater.newUpdater(Entry.class, "blockers");

        private final Resumable operation;

        /** The node of the first region, which is all that most operations need. */
        private final RangeNode ownNode = new RangeNode();

        /** The first of the operation's nodes, which are linked as siblings in ascending order of bucket. */
        private RangeNode nodes = ownNode;

        private boolean isLong;

        // The range that the operation requests.
        private @Nullable RangeLock lock;
        private long start;
        private long end;
        private boolean exclusive;

        /** The number of waits of the operation's nodes. At 0, the operation holds its range. */
        private volatile int blockers;

        Entry(Resumable operation) {
            this.operation = operation;
        }

        Resumable operation() {
            return operation;
        }

        /** Sets the byte range to request: from {@code from} up to, but not including, {@code to}. */
        Entry setRange(RangeLock ofVolume, long from, long to, boolean isExclusive) {
            lock = ofVolume;
            start = from;
            end = to;
            exclusive = isExclusive;
            return this;
        }

        /** Starts to fetch the bucket of the range's first region. */
        void prefetch() {
            RangeLock ofVolume = requireNonNull(lock);
            ofVolume.table.prefetch(ofVolume.table.bucketOf(ofVolume.firstKey + (start >> REGION_SHIFT)));
        }

        /**
         * Requests the range. Returns true if the operation holds the range now. Otherwise the operation waits, and is
         * resumed once it holds the range. In both cases the operation must later {@link RangeLock#leave}, unless
         * {@link RangeLock#withdraw} has removed it.
         */
        boolean enter(NodePool pool) {
            return requireNonNull(lock).enter(this, pool);
        }

        /** Ends one wait, and resumes the operation if it was the last. Any thread may call it. */
        void unblock() {
            if (BLOCKERS.decrementAndGet(this) == 0) {
                operation.resumeOnPoller();
            }
        }
    }

    /**
     * One poller's spare nodes, for operations that touch several regions. It grows to the most ever needed at once.
     */
    @Contended
    static final class NodePool {
        private @Nullable RangeNode free;

        private RangeNode take() {
            RangeNode node = free == null ? new RangeNode() : free;
            free = node.sibling();
            return node;
        }

        private void give(RangeNode node) {
            node.setSibling(free);
            free = node;
        }
    }

    RangeLock(RangeTable table, long firstKey) {
        this.table = table;
        this.firstKey = firstKey;
    }

    private boolean enter(Entry entry, NodePool pool) {
        long first = entry.start >> REGION_SHIFT;
        long last = (entry.end - 1) >> REGION_SHIFT;
        entry.isLong = last - first >= MAX_REGIONS;
        if (entry.isLong) {
            entry.nodes = entry.ownNode.set(this, entry, entry.start, entry.end, entry.exclusive, LIST);
            return enterLong(entry);
        }
        entry.nodes = inRegion(entry.ownNode, entry, first);
        for (long region = first + 1; region <= last; region++) {
            addNode(entry, inRegion(pool.take(), entry, region));
        }
        lockBuckets(entry);
        // A long range that is not in its list yet will find these buckets locked or filled.
        return longRanges.isIdle(LIST) ? linkAndUnlock(entry, 0) : enterAfterLongRanges(entry);
    }

    /** Sets {@code node} to the part of the operation's range that lies in one region. */
    private RangeNode inRegion(RangeNode node, Entry entry, long region) {
        return node.set(
                this,
                entry,
                Math.max(entry.start, region << REGION_SHIFT),
                Math.min(entry.end, (region + 1) << REGION_SHIFT),
                entry.exclusive,
                table.bucketOf(firstKey + region));
    }

    private static void addNode(Entry entry, RangeNode node) {
        RangeNode before = null;
        RangeNode after = entry.nodes;
        for (; after != null && after.bucket() < node.bucket(); after = after.sibling()) {
            before = after;
        }
        node.setSibling(after);
        if (before == null) {
            entry.nodes = node;
        } else {
            before.setSibling(node);
        }
    }

    /** Locks all of the operation's buckets at once, so that two operations have the same order in every bucket. */
    private void lockBuckets(Entry entry) {
        for (RangeNode node = entry.nodes; node != null; node = node.sibling()) {
            node.setOlder(table.lock(node.bucket()));
        }
    }

    private boolean linkAndUnlock(Entry entry, int waitsForLongRanges) {
        int blockers = waitsForLongRanges;
        for (RangeNode node = entry.nodes; node != null; node = node.sibling()) {
            blockers += node.link() ? 1 : 0;
        }
        Entry.BLOCKERS.lazySet(entry, blockers);
        for (RangeNode node = entry.nodes; node != null; node = node.sibling()) {
            table.unlock(node.bucket(), node);
        }
        return blockers == 0;
    }

    private boolean enterAfterLongRanges(Entry entry) {
        for (RangeNode node = entry.nodes; node != null; node = node.sibling()) {
            table.unlock(node.bucket(), node.older());
        }
        RangeNode newestLong = longRanges.lock(LIST);
        int blockers = 0;
        for (RangeNode node = entry.nodes; node != null; node = node.sibling()) {
            node.setArrival(++arrivals);
            for (RangeNode each = newestLong; each != null; each = each.older()) {
                blockers += node.waitForIfConflicting(each) ? 1 : 0;
            }
        }
        lockBuckets(entry);
        boolean holds = linkAndUnlock(entry, blockers);
        longRanges.unlock(LIST, newestLong);
        return holds;
    }

    private boolean enterLong(Entry entry) {
        RangeNode range = entry.nodes;
        range.setOlder(longRanges.lock(LIST));
        range.setArrival(++arrivals);
        int blockers = (range.link() ? 1 : 0) + visitRegions(range, RangeNode::waitForIfConflicting);
        Entry.BLOCKERS.lazySet(entry, blockers);
        longRanges.unlock(LIST, range);
        return blockers == 0;
    }

    /**
     * Calls {@code visitor} once with the long range and each of the table's nodes in its regions, while that node's
     * bucket is locked. Returns how many of the calls returned true.
     */
    private int visitRegions(RangeNode range, BiPredicate<RangeNode, RangeNode> visitor) {
        long first = range.start() >> REGION_SHIFT;
        long regions = ((range.end() - 1) >> REGION_SHIFT) - first + 1;
        boolean wholeTable = regions >= table.buckets();
        int count = 0;
        for (int i = 0; i < Math.min(regions, table.buckets()); i++) {
            int bucket = wholeTable ? i : table.bucketOf(firstKey + first + i);
            if (table.isIdle(bucket)) {
                continue;
            }
            RangeNode head = table.lock(bucket);
            for (RangeNode each = head; each != null; each = each.older()) {
                // A node of another region is left for the visit of that region, if the range has it.
                boolean inRegion = wholeTable || each.start() >> REGION_SHIFT == first + i;
                if (inRegion && visitor.test(range, each)) {
                    count++;
                }
            }
            table.unlock(bucket, head);
        }
        return count;
    }

    /** Releases an operation's range, and resumes the operations that waited only for that operation. */
    @SuppressWarnings("ReferenceEquality")
    void leave(Entry entry, NodePool pool) {
        if (entry.isLong) {
            leaveLong(entry.nodes);
            return;
        }
        for (RangeNode node = entry.nodes, next; node != null; node = next) {
            next = node.sibling();
            RangeNode head = table.lock(node.bucket());
            if (node.isAwaitedFromOtherList()) {
                table.unlock(node.bucket(), head);
                leaveBeforeLongRanges(node);
            } else {
                table.unlock(node.bucket(), node.unlink(head));
            }
            if (node != entry.ownNode) {
                pool.give(node);
            }
        }
    }

    private void leaveBeforeLongRanges(RangeNode node) {
        RangeNode newestLong = longRanges.lock(LIST);
        table.unlock(node.bucket(), node.unlink(table.lock(node.bucket())));
        for (RangeNode each = newestLong; each != null; each = each.older()) {
            node.unblockIfWaiting(each);
        }
        longRanges.unlock(LIST, newestLong);
    }

    private void leaveLong(RangeNode range) {
        RangeNode newestLong = longRanges.lock(LIST);
        if (range.isAwaitedFromOtherList()) {
            visitRegions(range, RangeNode::unblockIfWaiting);
        }
        longRanges.unlock(LIST, range.unlink(newestLong));
    }

    /** Removes a waiting operation. Returns false if the operation has already been given its range. */
    boolean withdraw(Entry entry, NodePool pool) {
        boolean waits = entry.blockers != 0
                && Entry.BLOCKERS.getAndUpdate(entry, count -> count == 0 ? 0 : count + Entry.WITHDRAWN) != 0;
        if (waits) {
            leave(entry, pool);
        }
        return waits;
    }
}
