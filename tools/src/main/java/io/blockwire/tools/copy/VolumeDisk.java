package io.blockwire.tools.copy;

import io.blockwire.initiator.BlockDevice;
import java.io.IOException;
import java.lang.foreign.MemorySegment;

/** A volume on a target as one end of a copy. Thread-safe, as its {@link BlockDevice} is. */
record VolumeDisk(BlockDevice device) implements Disk {
    @Override
    public String identity() {
        return device.info().identity();
    }

    @Override
    public long size() {
        return device.info().size();
    }

    @Override
    public void read(long position, MemorySegment into) throws IOException {
        device.read(position, into);
    }

    @Override
    public void write(long position, MemorySegment from) throws IOException {
        device.write(position, from);
    }

    @Override
    public void zero(long position, long length) throws IOException {
        device.writeZeroes(position, length);
    }

    @Override
    public void flush() throws IOException {
        device.flush();
    }

    @Override
    public void close() {
        device.close();
    }
}
