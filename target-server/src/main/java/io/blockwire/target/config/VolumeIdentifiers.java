package io.blockwire.target.config;

import io.blockwire.target.config.toml.TomlSection;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.SafeText;
import java.util.HexFormat;
import java.util.Locale;
import java.util.UUID;
import java.util.stream.Stream;

/**
 * The identifiers that an operator has given a volume, so that hosts know it as they did on another target. Each is in
 * lower-case hexadecimal, but for the serial number, and is empty if it was not given.
 */
public record VolumeIdentifiers(String uuid, String nguid, String eui64, String naa, String serial) {
    public static final VolumeIdentifiers NONE = new VolumeIdentifiers("", "", "", "", "");

    private static final int SERIAL_LENGTH = 64;

    public static VolumeIdentifiers read(TomlSection section) {
        return new VolumeIdentifiers(
                section.value("uuid", text -> hex(text, "[0-9a-f]{32}", "32 hexadecimal digits"))
                        .orElse(""),
                section.value("nguid", text -> hex(text, "[0-9a-f]{32}", "32 hexadecimal digits"))
                        .orElse(""),
                section.value("eui64", text -> hex(text, "[0-9a-f]{16}", "16 hexadecimal digits"))
                        .orElse(""),
                section.value(
                                "naa",
                                text -> hex(
                                        text,
                                        "6[0-9a-f]{31}|[235][0-9a-f]{15}",
                                        "32 hexadecimal digits from a 6, or 16 from a 2, 3 or 5"))
                        .orElse(""),
                section.value("serial", text -> ascii(text, SERIAL_LENGTH)).orElse(""));
    }

    /** As sysfs, nvme-cli and udev write them. */
    private static String hex(String text, String form, String wanted) {
        String digits = text.toLowerCase(Locale.ROOT)
                .replaceFirst("^(uuid\\.|eui\\.|naa\\.|0x)", "")
                .replaceAll("[-: ]", "");
        if (!digits.matches(form) || digits.matches("0+")) {
            throw new InputException(SafeText.quoted(text) + " is not " + wanted
                    + ", or is all zeroes; leave out one that the disk did not have");
        }
        return digits;
    }

    static String ascii(String text, int most) {
        if (!text.matches("[ -~]{1," + most + "}")) {
            throw new InputException(SafeText.quoted(text) + " is not 1 to " + most + " characters of ASCII");
        }
        return text;
    }

    /** What no two volumes may share, for people. */
    public Stream<String> claims() {
        return Stream.of("UUID " + uuid, "NGUID " + nguid, "EUI-64 " + eui64, "NAA " + naa, "serial number " + serial)
                .filter(claim -> !claim.endsWith(" "))
                .map(claim -> "the " + claim);
    }

    /** The UUID that was given, or else the volume's own. */
    public UUID uuidOr(UUID own) {
        return uuid.isEmpty()
                ? own
                : new UUID(HexFormat.fromHexDigitsToLong(uuid, 0, 16), HexFormat.fromHexDigitsToLong(uuid, 16, 32));
    }

    /** Linux compares all three. So if any was given, the others stay empty, and else they are the volume's own. */
    public VolumeIdentifiers forNvme(UUID own) {
        String digits = own.toString().replace("-", "");
        return (uuid + nguid + eui64).isEmpty() ? new VolumeIdentifiers(digits, digits, "", naa, serial) : this;
    }
}
