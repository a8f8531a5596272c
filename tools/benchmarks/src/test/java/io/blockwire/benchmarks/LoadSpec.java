package io.blockwire.benchmarks;

/**
 * The parameters of a load. Immutable.
 *
 * @param pattern the access pattern, as both fio and SPDK name it
 * @param kib the size of each I/O, in KiB
 * @param depth the queue depth of each connection
 */
record LoadSpec(String pattern, int kib, int depth, int connections) {
    static final LoadSpec READS = new LoadSpec("randread", 4, 128, 1);
    static final LoadSpec WRITES = new LoadSpec("randwrite", 4, 128, 1);
    static final LoadSpec SINGLE_READS = new LoadSpec("randread", 4, 1, 1);
    static final LoadSpec LARGE_READS = new LoadSpec("read", 128, 16, 1);
    static final LoadSpec LARGE_WRITES = new LoadSpec("write", 128, 16, 1);

    @Override
    public String toString() {
        return kib + " KiB " + pattern.replace("rand", "random ") + ", depth " + depth
                + (connections > 1 ? " x " + connections : "");
    }
}
