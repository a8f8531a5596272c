package io.blockwire.target.managed;

import io.blockwire.target.config.Export;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.SafeText;

/** The name of a snapshot, written {@code VOLUME@NAME}. Immutable. */
public record SnapshotName(String volume, String name) {
    public SnapshotName {
        VolumeNames.check(volume);
        Export.checkName(name);
    }

    public static SnapshotName parse(String text) {
        String[] parts = text.split("@", -1);
        if (parts.length != 2) {
            throw new InputException(SafeText.quoted(text) + " is not a snapshot; write VOLUME@NAME");
        }
        return new SnapshotName(parts[0], parts[1]);
    }

    @Override
    public String toString() {
        return volume + "@" + name;
    }
}
