package io.blockwire.wire.srp;

import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.SafeText;
import java.util.HexFormat;
import java.util.Locale;
import java.util.regex.Pattern;

/** The text form of an SRP initiator port id: {@code 0x} and 32 hexadecimal digits, in lower case. Stateless. */
public final class SrpPortId {
    /** The port id of every Linux host on iWARP that sets no {@code initiator_ext}: the low half of its GID is 0. */
    public static final String ZERO = "0x" + "0".repeat(32);

    private static final String PREFIX = "0x";
    private static final Pattern FORM = Pattern.compile("(?i)0x[0-9a-f]{32}");

    private SrpPortId() {}

    public static boolean isValid(String text) {
        return FORM.matcher(text).matches();
    }

    /** Returns {@code text} trimmed and in lower case, or throws an {@link InputException} if it is not a port id. */
    public static String checked(String text) {
        if (!isValid(text.strip())) {
            throw new InputException(
                    SafeText.quoted(text) + " is not an SRP port id; write 0x and 32 hexadecimal digits,"
                            + " such as 0x0000000000000000ba599ffffe010203");
        }
        return text.strip().toLowerCase(Locale.ROOT);
    }

    public static String format(byte[] id) {
        return PREFIX + HexFormat.of().formatHex(id);
    }

    /** Returns the 16 bytes of a valid port id. */
    public static byte[] bytesOf(String id) {
        return HexFormat.of().parseHex(id.substring(PREFIX.length()));
    }
}
