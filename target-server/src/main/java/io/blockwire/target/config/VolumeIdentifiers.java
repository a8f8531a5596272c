package io.blockwire.target.config;

import java.util.HexFormat;
import java.util.UUID;
import java.util.stream.Stream;

/**
 * The identifiers that an operator has configured for a volume, so that hosts still recognise it after a migration from
 * another target. All but the serial number are lower-case hexadecimal digits. An identifier that is not configured is
 * empty. Immutable.
 */
public record VolumeIdentifiers(String uuid, String nguid, String eui64, String naa, String serial) {
    public static final VolumeIdentifiers NONE = new VolumeIdentifiers("", "", "", "", "");

    /**
     * The first hexadecimal digits of a generated NAA identifier: NAA format 6, and then a company id. The project owns
     * no company id, so the company id here starts with 02, as a locally administered id does. The other digits are the
     * end of the volume's UUID.
     */
    private static final String NAA_PREFIX = "602";

    /**
     * Returns a phrase for each configured identifier, such as "the NGUID 01ab...". No two volumes may share an
     * identifier.
     */
    public Stream<String> describeConfigured() {
        return Stream.of("UUID " + uuid, "NGUID " + nguid, "EUI-64 " + eui64, "NAA " + naa, "serial number " + serial)
                .filter(description -> !description.endsWith(" "))
                .map(description -> "the " + description);
    }

    /** Returns the configured UUID, or the volume's {@code identity} if no UUID is configured. */
    public UUID uuidOr(UUID identity) {
        return uuid.isEmpty()
                ? identity
                : new UUID(HexFormat.fromHexDigitsToLong(uuid, 0, 16), HexFormat.fromHexDigitsToLong(uuid, 16, 32));
    }

    /**
     * Returns the identifiers to report over NVMe. Linux recognises a namespace by comparing its UUID, NGUID and
     * EUI-64, so an identifier that the original disk lacked must not appear. If any of the three is configured, the
     * others therefore stay empty. Otherwise the volume's {@code identity} serves as UUID and NGUID.
     */
    public VolumeIdentifiers forNvme(UUID identity) {
        String digits = identity.toString().replace("-", "");
        return (uuid + nguid + eui64).isEmpty() ? new VolumeIdentifiers(digits, digits, "", naa, serial) : this;
    }

    /**
     * Returns the identifiers to report over SCSI. An NAA identifier or serial number that is not configured is derived
     * from the volume's {@code identity}.
     */
    public VolumeIdentifiers forScsi(UUID identity) {
        String digits = identity.toString().replace("-", "");
        return new VolumeIdentifiers(
                uuid,
                nguid,
                eui64,
                naa.isEmpty() ? NAA_PREFIX + digits.substring(NAA_PREFIX.length()) : naa,
                serial.isEmpty() ? digits : serial);
    }
}
