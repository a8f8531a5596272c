package io.blockwire.wire.iscsi;

import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.Text;
import java.nio.charset.StandardCharsets;
import java.util.Locale;
import java.util.regex.Pattern;

/** iSCSI names. Letter case does not count in them, so they are held in lower case. */
public final class Iqn {
    private static final int MAX_BYTES = 223;
    private static final Pattern FORM = Pattern.compile("(?i)(iqn|eui|naa)\\.[^\\s\\uFFFD]+");

    private Iqn() {}

    /** The date, the domain and the characters are not checked: hosts in the field get them wrong. */
    public static boolean isValid(String name) {
        return FORM.matcher(name).matches()
                && name.getBytes(StandardCharsets.UTF_8).length <= MAX_BYTES
                && Text.printable(name).equals(name);
    }

    public static String folded(String name) {
        return name.toLowerCase(Locale.ROOT);
    }

    public static String checked(String text) {
        String name = folded(text.strip());
        if (!isValid(name)) {
            throw new InputException(Text.quoted(text) + " is not an IQN; write one such as"
                    + " iqn.2026-12.com.example:web1, of at most " + MAX_BYTES + " bytes");
        }
        return name;
    }
}
