package io.blockwire.target.config;

/** The access state of a path to a volume: NVMe's ANA state and SCSI's ALUA state. Ordered from best to worst. */
public enum PathState {
    OPTIMIZED,
    NON_OPTIMIZED,
    INACCESSIBLE;

    /** Returns the worse of this state and {@code other}. */
    public PathState worseOf(PathState other) {
        return compareTo(other) >= 0 ? this : other;
    }
}
