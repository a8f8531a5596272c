package io.blockwire.fabric.loop;

import java.util.function.Predicate;
import jdk.internal.vm.annotation.Contended;
import org.jspecify.annotations.Nullable;

/**
 * An intrusive, singly linked FIFO queue: the link is in the member, so queueing allocates nothing. A member can be in
 * only one queue at a time. Not thread-safe.
 */
@Contended
public final class Fifo<T extends Fifo.Member<T>> {
    /** The base class of objects that can be queued in a {@link Fifo}. */
    public abstract static class Member<T extends Member<T>> {
        @Nullable
        T nextInFifo;
    }

    private @Nullable T head;
    private @Nullable T tail;

    public boolean isEmpty() {
        return head == null;
    }

    public @Nullable T peek() {
        return head;
    }

    /** Returns the member that follows {@code member} in this queue, or null if that is the last. */
    public @Nullable T after(T member) {
        return member.nextInFifo;
    }

    public void add(T member) {
        if (tail == null) {
            head = member;
        } else {
            tail.nextInFifo = member;
        }
        tail = member;
    }

    /**
     * Adds a member at the front. A free list uses this so that the object freed last, which is still in the CPU cache,
     * is reused first.
     */
    public void push(T member) {
        member.nextInFifo = head;
        head = member;
        if (tail == null) {
            tail = member;
        }
    }

    public @Nullable T poll() {
        T first = head;
        if (first != null) {
            head = first.nextInFifo;
            first.nextInFifo = null;
            if (head == null) {
                tail = null;
            }
        }
        return first;
    }

    /** Removes a member, in linear time. Returns false if the member was not in this queue. */
    public boolean remove(T member) {
        T previous = null;
        for (T each = head; each != null; previous = each, each = each.nextInFifo) {
            if (each.equals(member)) {
                if (previous == null) {
                    head = each.nextInFifo;
                } else {
                    previous.nextInFifo = each.nextInFifo;
                }
                tail = each.nextInFifo == null ? previous : tail;
                each.nextInFifo = null;
                return true;
            }
        }
        return false;
    }

    /** Removes and returns the first member that matches {@code filter}, or returns null if none does. */
    public @Nullable T removeFirst(Predicate<T> filter) {
        T each = head;
        while (each != null && !filter.test(each)) {
            each = each.nextInFifo;
        }
        return each != null && remove(each) ? each : null;
    }

    /** Moves the members that match {@code filter} to the end of {@code to}. Both queues keep their order. */
    public void moveTo(Fifo<T> to, Predicate<T> filter) {
        T member = head;
        head = null;
        tail = null;
        while (member != null) {
            T next = member.nextInFifo;
            member.nextInFifo = null;
            (filter.test(member) ? to : this).add(member);
            member = next;
        }
    }
}
