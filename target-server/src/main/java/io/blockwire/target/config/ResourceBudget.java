package io.blockwire.target.config;

/** Counts how much of a limited resource is in use. Any thread may use it. */
public final class ResourceBudget {
    private final long total;
    private long free;

    public ResourceBudget(long total) {
        this.total = Math.max(1, total);
        free = total;
    }

    /** Takes the amount, unless less than {@code keep} would stay free. */
    public synchronized boolean take(long amount, long keep) {
        boolean fits = free - amount >= keep;
        free -= fits ? amount : 0;
        return fits;
    }

    public synchronized void give(long amount) {
        free += amount;
    }

    public synchronized long free() {
        return free;
    }

    public long total() {
        return total;
    }

    public double freeShare() {
        return (double) free() / total;
    }
}
