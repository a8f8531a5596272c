package io.blockwire.wire.scsi;

import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/** The encoding of names in SCSI name string designators and in TransportIDs (SPC-4). It is stateless. */
public final class ScsiNameString {
    private ScsiNameString() {}

    /** Encodes a name as UTF-8, and appends one to four NUL bytes so that the length is a multiple of four. */
    public static byte[] encode(String name) {
        byte[] bytes = name.getBytes(StandardCharsets.UTF_8);
        return Arrays.copyOf(bytes, (bytes.length / Integer.BYTES + 1) * Integer.BYTES);
    }
}
