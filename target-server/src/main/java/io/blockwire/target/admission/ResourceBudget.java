package io.blockwire.target.admission;

/** A count of the free units of a limited resource, such as heap bytes or file descriptors. Thread-safe. */
public final class ResourceBudget {
    private final long total;
    private long free;

    public ResourceBudget(long total) {
        this.total = Math.max(1, total);
        free = total;
    }

    /** Reserves {@code amount} units and returns true, unless fewer than {@code keep} units would remain free. */
    public synchronized boolean tryReserve(long amount, long keep) {
        boolean fits = free - amount >= keep;
        free -= fits ? amount : 0;
        return fits;
    }

    public synchronized void release(long amount) {
        free += amount;
    }

    public synchronized long free() {
        return free;
    }

    public long total() {
        return total;
    }

    /** Returns the fraction of the total that is free. */
    public double freeFraction() {
        return (double) free() / total;
    }
}
