package io.blockwire.target.config;

import io.blockwire.wire.nvme.Identify;

/** What an export's NVMe controllers say that they are. Either is empty for our own. */
public record Nameplate(String model, String serial) {
    public static final Nameplate NONE = new Nameplate("", "");

    static Nameplate read(Section section) {
        return new Nameplate(
                section.value("model", text -> Badge.ascii(text, Identify.MN_LENGTH))
                        .orElse(""),
                section.value("serial", text -> Badge.ascii(text, Identify.SN_LENGTH))
                        .orElse(""));
    }
}
