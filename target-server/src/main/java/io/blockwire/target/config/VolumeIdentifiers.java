package io.blockwire.target.config;

import java.util.HexFormat;
import java.util.UUID;
import java.util.stream.Stream;

/**
 * The identifiers that an operator has given a volume, so that hosts know it as they did on another target. Each is in
 * lower-case hexadecimal, but for the serial number, and is empty if it was not given.
 */
public record VolumeIdentifiers(String uuid, String nguid, String eui64, String naa, String serial) {
    public static final VolumeIdentifiers NONE = new VolumeIdentifiers("", "", "", "", "");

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
