package io.blockwire.target.config;

/** How good a way to the volumes a listener is: NVMe's ANA state, and SCSI's ALUA state. */
public enum PathState {
    OPTIMIZED,
    NON_OPTIMIZED,
    INACCESSIBLE
}
