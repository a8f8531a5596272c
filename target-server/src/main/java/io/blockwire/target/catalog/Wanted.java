package io.blockwire.target.catalog;

import io.blockwire.target.config.Export;
import io.blockwire.target.config.Layout;
import io.blockwire.target.config.VolumeSpec;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.Text;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/**
 * A volume that the configuration asks for.
 *
 * @param slot {@code NQN/NUMBER}
 * @param name {@code EXPORT/NUMBER}, for people
 * @param accepted whether the operator takes whatever is at its path now
 */
record Wanted(String slot, String name, VolumeSpec spec, boolean accepted) {
    static String slot(Export export, int number) {
        return export.nqn() + "/" + number;
    }

    /** By slot, in the configuration's order. */
    static Map<String, Wanted> of(Layout layout, Set<String> accepted) {
        Map<String, Wanted> all = new LinkedHashMap<>();
        Set<String> unknown = new TreeSet<>(accepted);
        for (Export export : layout.exports()) {
            export.volumes().forEach((number, spec) -> {
                String name = export.volumeName(number);
                all.put(slot(export, number), new Wanted(slot(export, number), name, spec, unknown.remove(name)));
            });
        }
        if (!unknown.isEmpty()) {
            throw new InputException("--accept: there is no volume "
                    + Text.quoted(unknown.iterator().next()) + "; write EXPORT/NUMBER, as `blockwire status` does");
        }
        return all;
    }

    /** Empty unless it is a file, a device or an image. */
    String path() {
        return spec.place();
    }

    Wanted settled() {
        return new Wanted(slot, name, spec, false);
    }
}
