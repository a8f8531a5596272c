package io.blockwire.target.config.toml;

import io.blockwire.fabric.linux.Platform;
import io.blockwire.target.config.ConfigProblem;
import io.blockwire.target.config.Limits;
import io.blockwire.wire.text.SafeText;
import io.blockwire.wire.text.Sizes;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CoderResult;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;

/** Reads a file as text, however an editor saved it. */
public final class ConfigText {
    /** A run is matched once and whole. Before a line feed it is one line's end; alone, each of it ends a line. */
    private static final Pattern CARRIAGE_RETURNS = Pattern.compile("\r++(\n)?");

    private ConfigText() {}

    public static Optional<String> read(Path file, List<ConfigProblem> problems) {
        try {
            if (Files.exists(file) && !Files.isRegularFile(file)) {
                throw new IOException("it is not a file");
            }
            try (InputStream in = Files.newInputStream(file)) {
                byte[] bytes = in.readNBytes(Limits.CONFIG_FILE_BYTES + 1);
                if (bytes.length > Limits.CONFIG_FILE_BYTES) {
                    throw new IOException(
                            "it is larger than " + Sizes.format(Limits.CONFIG_FILE_BYTES) + "; split it up");
                }
                return decode(file, bytes, problems);
            }
        } catch (IOException e) {
            problems.add(new ConfigProblem(file, 0, "cannot be read: " + Platform.reason(e)));
            return Optional.empty();
        }
    }

    private static Optional<String> decode(Path file, byte[] bytes, List<ConfigProblem> problems) {
        CharBuffer out = CharBuffer.allocate(bytes.length);
        CoderResult result = SafeText.charsetOf(bytes).newDecoder().decode(ByteBuffer.wrap(bytes), out, true);
        String text = CARRIAGE_RETURNS
                .matcher(out.flip().toString())
                .replaceAll(run -> run.group(1) != null ? "\n" : "\n".repeat(run.end() - run.start()));
        if (result.isError()) {
            int line = (int) text.chars().filter(c -> c == '\n').count() + 1;
            problems.add(new ConfigProblem(file, line, "this is not UTF-8; save the file as that"));
            return Optional.empty();
        }
        return Optional.of(text.startsWith(SafeText.BYTE_ORDER_MARK) ? text.substring(1) : text);
    }
}
