package io.blockwire.target.volume;

import static java.util.Objects.requireNonNull;

import org.jspecify.annotations.Nullable;

/**
 * A byte range that one operation holds or awaits, as a member of a bucket's list in a {@link RangeTable}. The list is
 * in order of arrival, and its head is the newest node. Only the thread that has locked the bucket may use a node that
 * is in the list.
 *
 * <p>A waiting node records only the newest of the earlier nodes that conflict with it, and looks for the next when
 * that node leaves. So a long queue for one block, such as the queue of flushes, costs each of its members a constant
 * time.
 */
final class RangeNode {
    private @Nullable RangeLock lock;
    private RangeLock.@Nullable Entry entry;
    private long start;
    private long end;
    private boolean exclusive;
    private int bucket;

    /** The next node of the same operation, or of the poller's free list. */
    private @Nullable RangeNode sibling;

    private @Nullable RangeNode older;
    private @Nullable RangeNode newer;

    /** False only if this node and all older nodes are shared. A new shared node then need not scan the list. */
    private boolean exclusiveHereOrOlder;

    /** The node of this list that this node waits for, and the number of nodes that wait for this node. */
    private @Nullable RangeNode blocker;

    private int waiters;

    /** The node's place in the order of arrival relative to the volume's long ranges. It is 0 if there were none. */
    private long arrival;

    /** Whether a node of another list waits for this node. One of the two is then a long range. */
    private boolean awaitedFromOtherList;

    /** Prepares the node for a range of the volume that {@code newLock} belongs to. */
    RangeNode set(RangeLock newLock, RangeLock.Entry owner, long from, long to, boolean isExclusive, int inBucket) {
        lock = newLock;
        entry = owner;
        start = from;
        end = to;
        exclusive = isExclusive;
        bucket = inBucket;
        sibling = null;
        arrival = 0;
        awaitedFromOtherList = false;
        return this;
    }

    long start() {
        return start;
    }

    long end() {
        return end;
    }

    int bucket() {
        return bucket;
    }

    @Nullable
    RangeNode sibling() {
        return sibling;
    }

    void setSibling(@Nullable RangeNode next) {
        sibling = next;
    }

    @Nullable
    RangeNode older() {
        return older;
    }

    /** Notes the head of the list that this node is about to {@link #link} to. */
    void setOlder(@Nullable RangeNode head) {
        older = head;
    }

    void setArrival(long number) {
        arrival = number;
    }

    boolean isAwaitedFromOtherList() {
        return awaitedFromOtherList;
    }

    /** Makes this node the head of its list, after {@link #setOlder}. Returns whether the node must wait. */
    boolean link() {
        newer = null;
        exclusiveHereOrOlder = exclusive;
        if (older == null) {
            return false;
        }
        older.newer = this;
        return waitForConflictFrom(older);
    }

    /** Waits for the first node that conflicts, from {@code newest} to the oldest. Returns false if there is none. */
    private boolean waitForConflictFrom(@Nullable RangeNode newest) {
        for (RangeNode each = newest; each != null && (exclusive || each.exclusiveHereOrOlder); each = each.older) {
            exclusiveHereOrOlder |= each.exclusive;
            if (conflictsWith(each)) {
                blocker = each;
                each.waiters++;
                return true;
            }
        }
        return false;
    }

    @SuppressWarnings("ReferenceEquality")
    private boolean conflictsWith(RangeNode other) {
        return other.start < end && start < other.end && (exclusive || other.exclusive) && lock == other.lock;
    }

    /** Removes this node from the list, and unblocks the nodes that waited only for it. Returns the list's new head. */
    @SuppressWarnings("ReferenceEquality")
    @Nullable
    RangeNode unlink(@Nullable RangeNode head) {
        if (blocker != null) {
            blocker.waiters--;
            blocker = null;
        }
        for (RangeNode each = newer; each != null && waiters > 0; each = each.newer) {
            if (each.blocker == this) {
                waiters--;
                each.blocker = null;
                if (!each.waitForConflictFrom(older)) {
                    requireNonNull(each.entry).unblock();
                }
            }
        }
        if (older != null) {
            older.newer = newer;
        }
        if (newer == null) {
            return older;
        }
        newer.older = older;
        return head;
    }

    /** Waits for {@code earlier}, a node of another list, and returns true, if it conflicts with this node. */
    boolean waitForIfConflicting(RangeNode earlier) {
        boolean conflicts = conflictsWith(earlier);
        earlier.awaitedFromOtherList |= conflicts;
        return conflicts;
    }

    /** Unblocks {@code other}, a node of another list, and returns true, if it waits for this leaving node. */
    boolean unblockIfWaiting(RangeNode other) {
        boolean waits = other.arrival > arrival && conflictsWith(other);
        if (waits) {
            requireNonNull(other.entry).unblock();
        }
        return waits;
    }
}
