package io.blockwire.target.config;

/** How good a way to the volumes a listener is: NVMe's ANA state, and SCSI's ALUA state. */
public enum PathState {
    OPTIMIZED,
    NON_OPTIMIZED,
    INACCESSIBLE;

    /** The worse of the two. */
    public PathState atBest(PathState other) {
        return compareTo(other) >= 0 ? this : other;
    }
}
