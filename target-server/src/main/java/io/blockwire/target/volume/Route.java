package io.blockwire.target.volume;

import io.blockwire.target.core.InflightLimit;

/** One poller's way to a volume, in blocks. Hosts of all protocols share its backlog. */
public record Route(VolumeChannel channel, InflightLimit inflightLimit, int blockShift) {
    public Volume volume() {
        return channel.volume();
    }

    public long blocks() {
        return volume().size() >> blockShift;
    }

    /** Whether the blocks exist. {@code first} is unsigned. */
    public boolean contains(long first, long count) {
        return first >= 0 && first <= blocks() - count;
    }
}
