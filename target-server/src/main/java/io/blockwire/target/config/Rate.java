package io.blockwire.target.config;

import io.blockwire.wire.text.Sizes;

/** A limit on operations and on bytes in a second. 0 stands for none. */
public record Rate(long iops, long bandwidth) {
    public static final Rate NONE = new Rate(0, 0);

    public boolean isLimited() {
        return iops != 0 || bandwidth != 0;
    }

    @Override
    public String toString() {
        return !isLimited()
                ? "any rate"
                : (iops == 0 ? "" : iops + " IOPS")
                        + (iops == 0 || bandwidth == 0 ? "" : " and ")
                        + (bandwidth == 0 ? "" : Sizes.format(bandwidth) + "/s");
    }
}
