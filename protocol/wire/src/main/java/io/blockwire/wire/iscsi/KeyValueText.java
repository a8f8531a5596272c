package io.blockwire.wire.iscsi;

import io.blockwire.wire.text.InputException;
import java.nio.charset.StandardCharsets;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The text of Login and Text PDUs: {@code key=value} pairs, each terminated by a NUL (RFC 7143, 6.1). Stateless. */
public final class KeyValueText {
    private static final Pattern PAIR = Pattern.compile("([A-Za-z0-9.+@_#-]{1,63})=(.*)", Pattern.DOTALL);

    private KeyValueText() {}

    /** Returns the pairs in order. Throws an {@link InputException} if a pair is malformed or a key is repeated. */
    public static Map<String, String> parse(byte[] text) {
        Map<String, String> pairs = new LinkedHashMap<>();
        Pattern.compile("\0")
                .splitAsStream(new String(text, StandardCharsets.UTF_8))
                .filter(item -> !item.isEmpty())
                .forEach(item -> {
                    Matcher pair = PAIR.matcher(item);
                    if (!pair.matches()) {
                        throw new InputException("the host sent text that is not key=value pairs");
                    } else if (pairs.put(pair.group(1), pair.group(2)) != null) {
                        throw new InputException("the host sent the key " + pair.group(1) + " twice");
                    }
                });
        return pairs;
    }

    public static byte[] encode(String key, Object value) {
        return (key + "=" + value + "\0").getBytes(StandardCharsets.UTF_8);
    }
}
