package io.blockwire.target.config;

import io.blockwire.target.config.toml.TomlSection;
import io.blockwire.wire.nvme.Identify;

/** What an export's NVMe controllers say that they are. Either is empty for our own. */
public record ModelAndSerial(String model, String serial) {
    public static final ModelAndSerial NONE = new ModelAndSerial("", "");

    public static ModelAndSerial read(TomlSection section) {
        return new ModelAndSerial(
                section.value("model", text -> VolumeIdentifiers.ascii(text, Identify.MN_LENGTH))
                        .orElse(""),
                section.value("serial", text -> VolumeIdentifiers.ascii(text, Identify.SN_LENGTH))
                        .orElse(""));
    }
}
