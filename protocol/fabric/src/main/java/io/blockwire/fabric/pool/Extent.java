package io.blockwire.fabric.pool;

/** A contiguous range of native memory. Immutable. */
public record Extent(long address, long length) {
    public long end() {
        return address + length;
    }

    /**
     * Divides the range into {@code count} equal parts, and returns part {@code index}. The length of a part is rounded
     * down to a multiple of {@code alignment}.
     */
    public Extent part(int index, int count, long alignment) {
        long size = length / count / alignment * alignment;
        return new Extent(address + index * size, size);
    }
}
