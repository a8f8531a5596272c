package io.blockwire.wire.iscsi;

import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.SafeText;
import java.nio.charset.StandardCharsets;
import java.util.Locale;
import java.util.regex.Pattern;

/**
 * Validation of iSCSI names of the types {@code iqn.}, {@code eui.} and {@code naa.} (RFC 7143, 4.2.7). The names are
 * case-insensitive, so Blockwire stores them in lower case. Stateless.
 */
public final class Iqn {
    private static final int MAX_BYTES = 223;
    private static final Pattern FORM = Pattern.compile("(?i)(iqn|eui|naa)\\.[^\\s\\uFFFD]+");

    private Iqn() {}

    /**
     * Returns whether {@code name} has a known prefix and a valid length, and is printable. The date, the domain and
     * the RFC's character set are not checked, because real hosts get those wrong.
     */
    public static boolean isValid(String name) {
        return FORM.matcher(name).matches()
                && name.getBytes(StandardCharsets.UTF_8).length <= MAX_BYTES
                && SafeText.printable(name).equals(name);
    }

    public static String normalize(String name) {
        return name.toLowerCase(Locale.ROOT);
    }

    /**
     * Returns {@code text} trimmed and in lower case, or throws an {@link InputException} if it is not an iSCSI name.
     */
    public static String checked(String text) {
        String name = normalize(text.strip());
        if (!isValid(name)) {
            throw new InputException(SafeText.quoted(text) + " is not an IQN; write one such as"
                    + " iqn.2026-12.com.example:web1, of at most " + MAX_BYTES + " bytes");
        }
        return name;
    }
}
