package io.blockwire.target.config.toml;

import io.blockwire.target.config.ModelAndSerial;
import io.blockwire.target.config.VolumeIdentifiers;
import io.blockwire.wire.nvme.Identify;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.SafeText;
import java.util.Locale;

/**
 * The reader of the keys that override the identifiers reported to hosts: an export's model and serial number, and a
 * volume's UUID, NGUID, EUI-64, NAA identifier and serial number. A missing key reads as an empty string. Stateless.
 */
final class IdentifierReader {
    private static final int MAX_VOLUME_SERIAL_LENGTH = 64;

    private IdentifierReader() {}

    static ModelAndSerial readModelAndSerial(TomlSection export) {
        return new ModelAndSerial(
                readAscii(export, "model", Identify.MN_LENGTH), readAscii(export, "serial", Identify.SN_LENGTH));
    }

    static VolumeIdentifiers readVolumeIdentifiers(TomlSection volume) {
        return new VolumeIdentifiers(
                readHex(volume, "uuid", "[0-9a-f]{32}", "32 hexadecimal digits"),
                readHex(volume, "nguid", "[0-9a-f]{32}", "32 hexadecimal digits"),
                readHex(volume, "eui64", "[0-9a-f]{16}", "16 hexadecimal digits"),
                readHex(
                        volume,
                        "naa",
                        "6[0-9a-f]{31}|[235][0-9a-f]{15}",
                        "32 hexadecimal digits starting with 6, or 16 starting with 2, 3 or 5"),
                readAscii(volume, "serial", MAX_VOLUME_SERIAL_LENGTH));
    }

    private static String readHex(TomlSection section, String key, String pattern, String description) {
        return section.value(key, text -> parseHex(text, pattern, description)).orElse("");
    }

    private static String readAscii(TomlSection section, String key, int maxLength) {
        return section.value(key, text -> checkAscii(text, maxLength)).orElse("");
    }

    /** Returns the digits in lower case, without the prefixes and separators that sysfs, nvme-cli and udev print. */
    private static String parseHex(String text, String pattern, String description) {
        String digits = text.toLowerCase(Locale.ROOT)
                .replaceFirst("^(uuid\\.|eui\\.|naa\\.|0x)", "")
                .replaceAll("[-: ]", "");
        if (!digits.matches(pattern) || digits.matches("0+")) {
            throw new InputException(SafeText.quoted(text) + " is not " + description
                    + ", or is all zeroes; omit any identifier that the original disk did not have");
        }
        return digits;
    }

    private static String checkAscii(String text, int maxLength) {
        if (!text.matches("[ -~]{1," + maxLength + "}")) {
            throw new InputException(SafeText.quoted(text) + " is not 1 to " + maxLength + " characters of ASCII");
        }
        return text;
    }
}
