package io.blockwire.benchmarks;

/**
 * The parameters of a load. Immutable.
 *
 * @param pattern the access pattern, as both fio and SPDK name it
 * @param kib the size of each I/O, in KiB
 * @param depth the queue depth of each connection
 */
record LoadSpec(String pattern, int kib, int depth, int connections, Extra extra) {
    static final LoadSpec READS = new LoadSpec("randread", 4, 128, 1);
    static final LoadSpec WRITES = new LoadSpec("randwrite", 4, 128, 1);
    static final LoadSpec SINGLE_READS = new LoadSpec("randread", 4, 1, 1);
    static final LoadSpec SINGLE_WRITES = new LoadSpec("randwrite", 4, 1, 1);
    static final LoadSpec LARGE_READS = new LoadSpec("read", 128, 16, 1);
    static final LoadSpec LARGE_WRITES = new LoadSpec("write", 128, 16, 1);
    static final LoadSpec MIXED = new LoadSpec("randrw", 4, 32, 1);

    private static final int MIXED_READ_PERCENT = 70;

    enum Extra {
        NONE(""),
        DIGESTS(", both digests"),
        TLS(", TLS"),
        /** A flush follows each write, and the two count as one I/O. */
        FLUSHES(", each flushed");

        private final String suffix;

        Extra(String suffix) {
            this.suffix = suffix;
        }
    }

    LoadSpec(String pattern, int kib, int depth, int connections) {
        this(pattern, kib, depth, connections, Extra.NONE);
    }

    LoadSpec with(Extra newExtra) {
        return new LoadSpec(pattern, kib, depth, connections, newExtra);
    }

    int readPercent() {
        return pattern.endsWith("read") ? 100 : pattern.endsWith("write") ? 0 : MIXED_READ_PERCENT;
    }

    @Override
    public String toString() {
        return kib + " KiB " + pattern.replace("rand", "random ").replace("rw", "70/30") + ", depth " + depth
                + (connections > 1 ? " x " + connections : "") + extra.suffix;
    }
}
