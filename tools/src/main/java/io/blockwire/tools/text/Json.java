package io.blockwire.tools.text;

import com.fasterxml.jackson.core.json.JsonWriteFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Builds and formats the JSON that the commands print. Stateless. */
public final class Json {
    private Json() {}

    /** Builds a mutable JSON object from alternating keys and values. The keys keep their order. */
    public static Map<String, @Nullable Object> object(@Nullable Object... pairs) {
        Map<String, @Nullable Object> object = new LinkedHashMap<>();
        for (int i = 0; i < pairs.length; i += 2) {
            object.put(String.valueOf(pairs[i]), pairs[i + 1]);
        }
        return object;
    }

    /**
     * Formats a value as indented JSON. Non-ASCII characters are escaped, so that text from a remote host or target
     * cannot send control codes to the terminal.
     */
    public static String format(Object value) {
        try {
            return new ObjectMapper()
                    .writerWithDefaultPrettyPrinter()
                    .with(JsonWriteFeature.ESCAPE_NON_ASCII)
                    .writeValueAsString(value);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
