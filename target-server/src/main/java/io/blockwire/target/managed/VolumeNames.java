package io.blockwire.target.managed;

import io.blockwire.target.config.Export;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * The names of volumes, and the keys under which their records are stored. A managed volume has a plain name. A
 * configured volume is named {@code EXPORT/NUMBER}, and has a record only while it has snapshots. Stateless.
 */
public final class VolumeNames {
    private static final Pattern CONFIGURED = Pattern.compile(Export.NAME.pattern() + "/[1-9]\\d{0,3}");

    private VolumeNames() {}

    public static boolean isConfigured(String name) {
        return CONFIGURED.matcher(name).matches();
    }

    /** Returns {@code name}, or throws an {@link InputException} unless a managed or configured volume can have it. */
    public static String check(String name) {
        return isConfigured(name) ? name : Export.checkName(name);
    }

    /**
     * Returns a volume's key. Two names that would have the same IQN have the same key, so only one of them can exist.
     * No key of a managed volume has a plus sign.
     */
    public static String keyOf(String name) {
        return isConfigured(name) ? name.replace('/', '+') : Export.iqnFor(name).substring(Export.IQN_PREFIX.length());
    }

    /** Returns the keys of the managed volumes that would have the name, NQN or IQN of an export. */
    static Stream<String> keysTakenBy(Export export) {
        return Stream.of(
                        export.name(),
                        export.nqn().startsWith(Export.NQN_PREFIX)
                                ? export.nqn().substring(Export.NQN_PREFIX.length())
                                : "",
                        export.iqn().startsWith(Export.IQN_PREFIX)
                                ? export.iqn().substring(Export.IQN_PREFIX.length())
                                : "")
                .filter(name -> Export.NAME.matcher(name).matches())
                .map(VolumeNames::keyOf);
    }
}
