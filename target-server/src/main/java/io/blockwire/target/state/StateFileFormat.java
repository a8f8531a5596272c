package io.blockwire.target.state;

import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.zip.CRC32C;

/**
 * The text format of state files and of the values that gateways share in Ceph: a header, one line for each
 * {@link StateRow}, and a checksum. It is stateless. docs/state.md has the details.
 *
 * <pre>
 *  blockwire-state VERSION NAME
 *  KIND KEY=VALUE KEY=VALUE...
 *  crc32c CHECKSUM
 * </pre>
 *
 * Some stored words differ from the code's. {@code slot} is the export's NQN and the number under which a volume was
 * last served. {@code roster} is the table of a Ceph pool's gateways, and {@code seat} is one gateway in that table.
 * {@code sole} is the host that holds a legacy SCSI reservation.
 */
public final class StateFileFormat {
    /**
     * The format's version. Raise it when an older release could misread what is written, and keep reading the older
     * versions.
     */
    static final int VERSION = 1;

    private static final Pattern HEADER = Pattern.compile("blockwire-state (\\d{1,9}) (\\S+)\n");
    private static final int TRAILER_LENGTH = trailer("").length();

    private StateFileFormat() {}

    public static String encode(String name, List<StateRow> rows) {
        StringBuilder body = new StringBuilder("blockwire-state " + VERSION + " " + name + "\n");
        for (StateRow row : rows) {
            body.append(row.kind());
            row.fields()
                    .forEach((key, value) -> body.append(' ')
                            .append(key)
                            .append('=')
                            .append(URLEncoder.encode(value, StandardCharsets.UTF_8)
                                    .replace("%2F", "/")
                                    .replace("%3A", ":")));
            body.append('\n');
        }
        return body + trailer(body.toString());
    }

    /**
     * Checks and decodes the text of a state file or Ceph omap value, whose header must have {@code name}. If
     * {@code decoder} throws an {@link IllegalArgumentException}, the text is reported as damaged. {@code location}
     * names the file or omap key in error messages.
     */
    public static <T> T decode(String name, String text, String location, Function<List<StateRow>, T> decoder) {
        try {
            return decoder.apply(rows(name, text, location));
        } catch (IllegalArgumentException e) {
            throw new TargetException(
                    ErrorCode.BAD_STATE,
                    location + " is damaged (" + e.getMessage()
                            + "); restore it from a backup, or move it away and lose its contents");
        }
    }

    private static List<StateRow> rows(String name, String text, String location) {
        Matcher header = HEADER.matcher(text);
        if (!header.lookingAt() || text.length() < header.end() + TRAILER_LENGTH) {
            throw new IllegalArgumentException("it is truncated, or is not a state file");
        } else if (Integer.parseInt(header.group(1)) > VERSION) {
            throw new TargetException(
                    ErrorCode.BAD_STATE,
                    location + " has format " + header.group(1) + ", and this release reads only formats up to "
                            + VERSION + "; run the newer Blockwire that wrote it");
        }
        String body = text.substring(0, text.length() - TRAILER_LENGTH);
        if (!text.endsWith(trailer(body))) {
            throw new IllegalArgumentException("its checksum is wrong or missing");
        } else if (!header.group(2).equals(name)) {
            throw new IllegalArgumentException("its header has another file's name");
        }
        return body.lines().skip(1).map(StateFileFormat::row).toList();
    }

    private static StateRow row(String line) {
        String[] words = line.split(" ", -1);
        Map<String, String> fields = new HashMap<>();
        for (int i = 1; i < words.length; i++) {
            String[] pair = words[i].split("=", 2);
            fields.put(pair[0], URLDecoder.decode(pair[pair.length - 1], StandardCharsets.UTF_8));
        }
        return new StateRow(words[0], fields);
    }

    private static String trailer(String body) {
        CRC32C crc = new CRC32C();
        crc.update(body.getBytes(StandardCharsets.ISO_8859_1));
        return "crc32c " + HexFormat.of().toHexDigits((int) crc.getValue()) + "\n";
    }
}
