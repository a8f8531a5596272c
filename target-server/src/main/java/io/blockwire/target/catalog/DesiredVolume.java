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
 * A volume as the configuration specifies it, whether or not it is open. Immutable.
 *
 * @param key the volume key, {@code NQN/NUMBER}
 * @param name the name that the operator uses, {@code EXPORT/NUMBER}
 * @param accepted whether {@code --accept} names the volume, so that a changed store or lost writes do not stop it from
 *     being served
 */
record DesiredVolume(String key, String name, VolumeSpec spec, boolean accepted) {
    static String key(Export export, int number) {
        return export.nqn() + "/" + number;
    }

    /**
     * Returns all volumes by volume key ({@code NQN/NUMBER}), in the configuration's order. Throws if {@code accepted}
     * names a volume that is not configured.
     */
    static Map<String, DesiredVolume> of(ServiceConfig service, Set<String> accepted) {
        Map<String, DesiredVolume> all = new LinkedHashMap<>();
        Set<String> unknown = new TreeSet<>(accepted);
        for (Export export : service.exports()) {
            export.volumes().forEach((number, spec) -> {
                String name = export.volumeName(number);
                all.put(key(export, number), new DesiredVolume(key(export, number), name, spec, unknown.remove(name)));
            });
        }
        if (!unknown.isEmpty()) {
            throw new InputException("--accept: there is no volume "
                    + SafeText.quoted(unknown.iterator().next()) + "; write EXPORT/NUMBER, as `blockwire status` does");
        }
        return all;
    }

    /** Returns the path of the file or device, or the name of the RBD image. Empty for a RAM or null volume. */
    String path() {
        return spec.storeLocation();
    }

    VolumeRef ref() {
        return new VolumeRef(name, key.substring(0, key.lastIndexOf('/')));
    }

    /**
     * Returns a copy without the {@code accepted} flag. An {@code --accept} applies once, and not to later changes of
     * the store.
     */
    DesiredVolume withoutAccept() {
        return new DesiredVolume(key, name, spec, false);
    }
}
