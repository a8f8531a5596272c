package io.blockwire.benchmarks;

/** A load tool, which runs on a different CPU from the target. */
interface LoadGenerator {
    /**
     * The result of one run. A figure that the tool does not measure is NaN.
     *
     * @param tailUs the 99.9th percentile of the latency, in microseconds
     * @param cpus the average number of CPUs that the load tool itself used
     */
    record Run(double iops, double tailUs, double cpus) {
        double cpuUsPerIo() {
            return 1e6 * cpus / iops;
        }
    }

    /** Runs a load against a target for the given time. */
    Run run(TargetProcess server, LoadSpec load, int seconds);

    /** Returns the NQN of the load's host with that number. The first host has the TLS key. */
    static String hostNqn(int number) {
        return "nqn.2026-12.io.blockwire:racer-" + number;
    }
}
