package io.blockwire.target.config;

import io.blockwire.fabric.ceph.CephSettings;
import io.blockwire.wire.text.InputException;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A Ceph RBD image, named as for the {@code rbd} command, and the settings for reaching its cluster. The RADOS
 * namespace and the snapshot may be empty. For the pool of a storage, the image is empty too. Immutable.
 */
public record RbdSource(String pool, String namespace, String image, String snapshot, CephSettings settings) {
    private static final String PART = "([^/@\\p{Cc}]{1,255})";
    private static final Pattern SYNTAX = Pattern.compile(PART + "/(?:" + PART + "/)?" + PART + "(?:@" + PART + ")?");

    private static final Pattern POOL_SYNTAX = Pattern.compile(PART + "(?:/" + PART + ")?");

    /** Parses {@code POOL[/NAMESPACE]/IMAGE[@SNAPSHOT]}, the text after {@code rbd:}. */
    static RbdSource parse(String text, CephSettings settings) {
        Matcher parts = SYNTAX.matcher(text.replaceAll("(?:(?<! ) +)?([/@]) *", "$1"));
        if (!parts.matches()) {
            throw new InputException("write rbd:POOL/IMAGE, rbd:POOL/IMAGE@SNAPSHOT or rbd:POOL/NAMESPACE/IMAGE");
        }
        return new RbdSource(
                parts.group(1),
                Objects.toString(parts.group(2), ""),
                parts.group(3),
                Objects.toString(parts.group(4), ""),
                settings);
    }

    /** Parses {@code POOL[/NAMESPACE]}, the text after a storage's {@code rbd:}. The result has no image. */
    static RbdSource parsePool(String text, CephSettings settings) {
        Matcher parts = POOL_SYNTAX.matcher(text.replaceAll("(?:(?<! ) +)?/ *", "/"));
        if (!parts.matches()) {
            throw new InputException("write rbd:POOL or rbd:POOL/NAMESPACE");
        }
        return new RbdSource(parts.group(1), Objects.toString(parts.group(2), ""), "", "", settings);
    }

    /** Returns another image or snapshot of the same pool. */
    public RbdSource withImage(String otherImage, String otherSnapshot) {
        return new RbdSource(pool, namespace, otherImage, otherSnapshot, settings);
    }

    /** Returns the image's name, followed by the cluster's configuration file unless that is the default file. */
    String storeLocation() {
        return this + (settings.conf().isEmpty() ? "" : " of " + settings.conf());
    }

    @Override
    public String toString() {
        return "rbd:" + pool + (namespace.isEmpty() ? "" : "/" + namespace) + (image.isEmpty() ? "" : "/" + image)
                + (snapshot.isEmpty() ? "" : "@" + snapshot);
    }
}
