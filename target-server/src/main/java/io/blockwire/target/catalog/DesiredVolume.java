package io.blockwire.target.catalog;

import io.blockwire.target.config.Export;
import io.blockwire.target.config.ServiceConfig;
import io.blockwire.target.config.VolumeSpec;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.SafeText;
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
record DesiredVolume(String slot, String name, VolumeSpec spec, boolean accepted) {
    static String slot(Export export, int number) {
        return export.nqn() + "/" + number;
    }

    /** By slot, in the configuration's order. */
    static Map<String, DesiredVolume> of(ServiceConfig service, Set<String> accepted) {
        Map<String, DesiredVolume> all = new LinkedHashMap<>();
        Set<String> unknown = new TreeSet<>(accepted);
        for (Export export : service.exports()) {
            export.volumes().forEach((number, spec) -> {
                String name = export.volumeName(number);
                all.put(
                        slot(export, number),
                        new DesiredVolume(slot(export, number), name, spec, unknown.remove(name)));
            });
        }
        if (!unknown.isEmpty()) {
            throw new InputException("--accept: there is no volume "
                    + SafeText.quoted(unknown.iterator().next()) + "; write EXPORT/NUMBER, as `blockwire status` does");
        }
        return all;
    }

    /** Empty unless it is a file, a device or an image. */
    String path() {
        return spec.place();
    }

    VolumeRef ref() {
        return new VolumeRef(name, slot.substring(0, slot.lastIndexOf('/')));
    }

    DesiredVolume settled() {
        return new DesiredVolume(slot, name, spec, false);
    }
}
