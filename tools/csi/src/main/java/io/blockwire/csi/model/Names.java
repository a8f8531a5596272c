package io.blockwire.csi.model;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.SafeText;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.util.HexFormat;
import java.util.regex.Pattern;

/**
 * The names that one cluster's volumes and snapshots have on the target. They are also the CSI ids: {@code
 * CLUSTER.NAME} for a volume, and {@code CLUSTER.NAME@SNAPSHOT} for a snapshot. Clusters store these ids, so no rule
 * here may change. Immutable.
 */
public record Names(String cluster) {
    /** Leaves room, in a volume's name of 64 characters, for a dot and {@link #MAX_VOLUME}. */
    private static final Pattern CLUSTER = Pattern.compile("[a-z0-9][a-z0-9-]{0,19}");

    private static final int MAX_VOLUME = 43;

    /** Keeps a snapshot's id within CSI's 128 bytes. */
    private static final int MAX_SNAPSHOT = 63;

    /** What the target takes as the name of a volume or snapshot. */
    private static final Pattern NAME = Pattern.compile("[A-Za-z0-9][A-Za-z0-9._-]{0,63}");

    /** The target treats names as equal that differ only in letter case, or in '_' against '-'. */
    private static final Pattern PLAIN = Pattern.compile("[a-z0-9][a-z0-9.-]*");

    private static final String HASHED = "sha.";
    private static final int HASH_BYTES = 16;

    public Names {
        if (!CLUSTER.matcher(cluster).matches()) {
            throw new InputException(SafeText.quoted(cluster)
                    + " is not a cluster's name; use up to 20 lower-case letters, digits and '-'");
        }
    }

    /** Returns a name as it is if it is plain and short enough, and otherwise a hash of it. */
    static String fit(String name, int maxLength) {
        if (name.length() <= maxLength && PLAIN.matcher(name).matches() && !name.startsWith(HASHED)) {
            return name;
        }
        try {
            byte[] hash = MessageDigest.getInstance("SHA-256").digest(name.getBytes(UTF_8));
            return HASHED + HexFormat.of().formatHex(hash, 0, HASH_BYTES);
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException(e);
        }
    }

    public String volumeId(String name) {
        return cluster + "." + fit(name, MAX_VOLUME);
    }

    public static String snapshotName(String name) {
        return fit(name, MAX_SNAPSHOT);
    }

    /** Returns whether the target could have a volume or snapshot of that name. */
    public static boolean isValid(String name) {
        return NAME.matcher(name).matches();
    }

    /** Returns whether a volume of this cluster can have the id. Such an id needs no escaping in a URL. */
    public boolean isVolume(String id) {
        return id.startsWith(cluster + ".") && isValid(id);
    }

    /** Returns whether a snapshot of this cluster can have the id. */
    public boolean isSnapshot(String id) {
        int at = id.indexOf('@');
        return at >= 0 && isVolume(id.substring(0, at)) && isValid(id.substring(at + 1));
    }

    /** Returns the NQN of a volume's subsystem. */
    public static String subsystemOf(String volumeId) {
        return "nqn.2026-12.io.blockwire:" + volumeId;
    }
}
