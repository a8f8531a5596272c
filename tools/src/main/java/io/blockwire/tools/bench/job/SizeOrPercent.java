package io.blockwire.tools.bench.job;

/** The value of an option such as {@code size} or {@code offset}: either bytes or a percentage. Immutable. */
record SizeOrPercent(long bytes, long percent) {
    static final SizeOrPercent NONE = new SizeOrPercent(0, 0);

    /** Returns the value in bytes, where 100% is {@code whole} bytes. */
    long toBytes(long whole) {
        return percent == 0 ? bytes : percent == 100 ? whole : (long) (whole / 100.0 * percent);
    }
}
