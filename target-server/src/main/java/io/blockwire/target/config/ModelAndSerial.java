package io.blockwire.target.config;

/** What an export's NVMe controllers say that they are. Either is empty for our own. */
public record ModelAndSerial(String model, String serial) {
    public static final ModelAndSerial NONE = new ModelAndSerial("", "");
}
