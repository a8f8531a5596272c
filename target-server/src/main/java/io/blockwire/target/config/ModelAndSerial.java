package io.blockwire.target.config;

/**
 * The model number (MN) and serial number (SN) that an export reports in NVMe Identify Controller. An empty string
 * selects the target's default. Immutable.
 */
public record ModelAndSerial(String model, String serial) {
    public static final ModelAndSerial NONE = new ModelAndSerial("", "");
}
