package io.blockwire.csi.model;

import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.SafeText;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/**
 * One of CSI's maps of strings, with getters whose errors name the key. Values may have spaces around them. Immutable.
 */
public final class Parameters {
    private final Map<String, String> values;
    private final String source;

    /**
     * Throws if a key is not among {@code keys}, so that a misspelt one is not ignored. Keys with a slash are
     * Kubernetes' own.
     *
     * @param source where a user has set the values, such as "the StorageClass"
     */
    public Parameters(Map<String, String> values, String source, List<String> keys) {
        this.values = values;
        this.source = source;
        for (String key : values.keySet()) {
            if (!keys.contains(key) && !key.contains("/")) {
                throw new InputException(source + " has the unknown key " + SafeText.quoted(key) + "; "
                        + (keys.isEmpty() ? "it takes no keys" : "its keys are " + String.join(", ", keys)));
            }
        }
    }

    /** {@code parser} throws an {@link InputException} for a wrong value. */
    public <T> Optional<T> get(String key, Function<String, T> parser) {
        try {
            return Optional.ofNullable(values.get(key)).map(String::strip).map(parser);
        } catch (InputException e) {
            throw new InputException(key + " in " + source + ": " + e.getMessage());
        }
    }

    public <T> T require(String key, Function<String, T> parser) {
        return get(key, parser).orElseThrow(() -> new InputException(source + " has no " + key));
    }

    public static long number(String text, long min, long max) {
        if (!text.matches("\\d{1,18}")) {
            throw new InputException(SafeText.quoted(text) + " is not a whole number");
        }
        InputException.checkRange("it", Long.parseLong(text), min, max);
        return Long.parseLong(text);
    }
}
