package io.blockwire.wire.nvme;

import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.SafeText;
import java.nio.charset.StandardCharsets;
import java.util.UUID;

/**
 * Validation of NVMe Qualified Names, which identify hosts and subsystems (NVMe 1.4, "NVMe Qualified Names").
 * Stateless.
 */
public final class Nqn {
    public static final String DISCOVERY = "nqn.2014-08.org.nvmexpress.discovery";
    static final int FIELD_LENGTH = 256;
    private static final int MAX_BYTES = 223;
    private static final char UNDECODABLE = 0xFFFD;

    private Nqn() {}

    /**
     * Returns whether {@code nqn} has the right prefix and length, and is printable. The date and the domain are not
     * checked: real hosts get them wrong, and other targets accept such names.
     */
    public static boolean isValid(String nqn) {
        return nqn.startsWith("nqn.")
                && nqn.length() > "nqn.".length()
                && nqn.getBytes(StandardCharsets.UTF_8).length <= MAX_BYTES
                && nqn.indexOf(UNDECODABLE) < 0
                && SafeText.printable(nqn).equals(nqn);
    }

    /**
     * Returns {@code text} without surrounding white space, or throws an {@link InputException} if it is not an NQN.
     */
    public static String checked(String text) {
        String nqn = text.strip();
        if (!isValid(nqn)) {
            throw new InputException(SafeText.quoted(text) + " is not an NQN; write one such as"
                    + " nqn.2026-12.com.example:web1, of at most " + MAX_BYTES + " bytes");
        }
        return nqn;
    }

    public static String ofUuid(UUID uuid) {
        return "nqn.2014-08.org.nvmexpress:uuid:" + uuid;
    }
}
