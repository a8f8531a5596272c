package io.blockwire.benchmarks;

/** A load tool, on the CPU that the target is not on. */
interface Generator {
    /** {@code cpus} is what the tool itself kept busy. */
    record Run(double iops, double tailUs, double cpus) {
        double cpuUsPerIo() {
            return 1e6 * cpus / iops;
        }
    }

    /** The tail is the 99.9th percentile. */
    Run run(Server server, Load load, int seconds);
}
