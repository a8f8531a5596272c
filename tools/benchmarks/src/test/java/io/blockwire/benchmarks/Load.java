package io.blockwire.benchmarks;

/** {@code connections} queues, each {@code depth} deep. {@code pattern} is fio's word, and SPDK's. */
record Load(String pattern, int kib, int depth, int connections) {
    static final Load READS = new Load("randread", 4, 128, 1);
    static final Load WRITES = new Load("randwrite", 4, 128, 1);
    static final Load LONE_READS = new Load("randread", 4, 1, 1);
    static final Load LARGE_READS = new Load("read", 128, 16, 1);
    static final Load LARGE_WRITES = new Load("write", 128, 16, 1);

    @Override
    public String toString() {
        return kib + " KiB " + pattern.replace("rand", "random ") + ", depth " + depth
                + (connections > 1 ? " x " + connections : "");
    }
}
