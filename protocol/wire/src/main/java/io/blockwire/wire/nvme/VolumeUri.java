package io.blockwire.wire.nvme;

import io.blockwire.wire.text.Address;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.SafeText;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The location of an NVMe namespace as users write it: {@code ADDRESS[/NQN[/NSID]]}. Immutable.
 *
 * @param nqn the subsystem's NQN, or null if omitted, which means the only subsystem at the address
 * @param nsid the namespace id, or 0 if omitted, which means the subsystem's only namespace
 */
public record VolumeUri(Address address, @Nullable String nqn, int nsid) {
    private static final Pattern FORM = Pattern.compile("([^:/]+://[^/]*)(?:/([^/]+)?(?:/(\\d{1,10})?)?)?");

    public static VolumeUri parse(String text) {
        Matcher form = FORM.matcher(text.strip());
        if (!form.matches()) {
            throw new InputException(
                    SafeText.quoted(text) + " is not a volume's URI; write nvme+tcp://HOST[:PORT][/NQN[/NSID]]");
        }
        String nqn = form.group(2) == null ? null : Nqn.checked(form.group(2));
        long nsid = form.group(3) == null ? 0 : Long.parseLong(form.group(3));
        if (form.group(3) != null && (nsid == 0 || nsid >= Integer.toUnsignedLong(Sqe.ALL_NAMESPACES))) {
            throw new InputException(SafeText.quoted(text) + " has an invalid NSID; namespaces are numbered from 1");
        }
        return new VolumeUri(Address.parse(form.group(1)).forInitiator(), nqn, (int) nsid);
    }

    /** Parses a comma-separated list of URIs, which are the paths to one volume. */
    public static List<VolumeUri> parseList(String text) {
        return Stream.of(text.split("(?i),(?= *nvme\\+)", -1))
                .map(VolumeUri::parse)
                .toList();
    }

    @Override
    public String toString() {
        String path = nsid == 0 ? "" : "/" + Integer.toUnsignedString(nsid);
        return address + (nqn == null && nsid == 0 ? "" : "/" + (nqn == null ? "" : nqn) + path);
    }
}
