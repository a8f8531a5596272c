package io.blockwire.target.config.toml;

import io.blockwire.fabric.ceph.CephSettings;
import io.blockwire.target.config.VolumeSpec;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.SafeText;
import java.nio.file.Path;
import java.util.function.Function;

/** The reader of a configuration file's {@code [ceph]} table, which says how to reach a Ceph cluster. Stateless. */
final class CephTableReader {
    private CephTableReader() {}

    /** Reads the table. A missing key keeps its {@code inherited} value. Relative paths start at {@code folder}. */
    static CephSettings read(TomlSection section, Path folder, CephSettings inherited) {
        section.allowOnly("conf", "user", "keyring");
        Function<String, String> parsePath =
                name -> VolumeSpec.resolve(folder, checkName(name)).toString();
        return new CephSettings(
                section.value("conf", parsePath).orElse(inherited.conf()),
                section.value("user", CephTableReader::checkName).orElse(inherited.user()),
                section.value("keyring", parsePath).orElse(inherited.keyring()));
    }

    /** Returns {@code value}, or throws if it is empty or contains a control character. */
    private static String checkName(String value) {
        if (!value.matches("\\P{Cc}+")) {
            throw new InputException(SafeText.quoted(value) + " is not a name");
        }
        return value;
    }
}
