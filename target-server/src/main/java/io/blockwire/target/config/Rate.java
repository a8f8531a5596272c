package io.blockwire.target.config;

import io.blockwire.wire.text.Sizes;

/**
 * The configured rate limit of a host or a volume. Immutable.
 *
 * @param iops the most commands per second, or 0 for no limit
 * @param bandwidth the most bytes per second, or 0 for no limit
 */
public record Rate(long iops, long bandwidth) {
    public static final Rate NONE = new Rate(0, 0);

    public boolean isLimited() {
        return iops != 0 || bandwidth != 0;
    }

    @Override
    public String toString() {
        return !isLimited()
                ? "no rate limit"
                : (iops == 0 ? "" : iops + " IOPS")
                        + (iops == 0 || bandwidth == 0 ? "" : " and ")
                        + (bandwidth == 0 ? "" : Sizes.format(bandwidth) + "/s");
    }
}
