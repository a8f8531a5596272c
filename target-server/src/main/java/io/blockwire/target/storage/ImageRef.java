package io.blockwire.target.storage;

import io.blockwire.wire.text.SafeText;
import java.util.HexFormat;
import java.util.UUID;
import java.util.regex.Pattern;

/**
 * The name of an image or snapshot in a storage. Names are never used twice. Immutable.
 *
 * @param image the name of a file or an RBD image
 * @param snapshot the name of an RBD snapshot of that image, or empty. In a folder, a snapshot is a file of its own
 */
public record ImageRef(String image, String snapshot) {
    /** No name of this form can reach outside a folder. */
    private static final Pattern FORM = Pattern.compile("[A-Za-z0-9][A-Za-z0-9._@+-]{0,199}");

    public ImageRef {
        if (!FORM.matcher(image).matches()
                || !(snapshot.isEmpty() || FORM.matcher(snapshot).matches())) {
            throw new IllegalArgumentException(SafeText.quoted(image + " " + snapshot) + " does not name an image");
        }
    }

    public static ImageRef of(String image) {
        return new ImageRef(image, "");
    }

    public boolean isRbdSnapshot() {
        return !snapshot.isEmpty();
    }

    /**
     * Returns a name that begins with {@code stem}, and has 60 random bits so that it differs from all earlier ones.
     */
    static String unique(String stem) {
        return stem.replace('/', '+') + "."
                + HexFormat.of().toHexDigits(UUID.randomUUID().getLeastSignificantBits(), 15);
    }
}
