package io.blockwire.wire.nvme;

/**
 * The byte offsets of the fields that Blockwire reports in the SMART log page (NVMe 1.4, "SMART / Health Information").
 * Constants only.
 */
public final class SmartLog {
    public static final int LENGTH = 512;

    public static final int CRITICAL_WARNING = 0;
    public static final int COMPOSITE_TEMPERATURE = 1;
    public static final int AVAILABLE_SPARE = 3;

    // Counters of 128 bits each
    public static final int DATA_UNITS_READ = 32;
    public static final int DATA_UNITS_WRITTEN = 48;
    public static final int HOST_READ_COMMANDS = 64;
    public static final int HOST_WRITE_COMMANDS = 80;
    public static final int POWER_ON_HOURS = 128;
    public static final int MEDIA_ERRORS = 160;
    public static final int ERROR_LOG_ENTRIES = 176;

    /** The Critical Warning bit that says that the subsystem's reliability is degraded. */
    public static final int WARNING_RELIABILITY_DEGRADED = 1 << 2;

    /** The unit of Data Units Read and Data Units Written, in bytes: a thousand 512-byte blocks. */
    public static final int DATA_UNIT_BYTES = 512_000;

    private SmartLog() {}
}
