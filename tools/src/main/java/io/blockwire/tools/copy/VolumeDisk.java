package io.blockwire.tools.copy;

import io.blockwire.initiator.BlockDevice;
import io.blockwire.initiator.core.AllocationMap;
import java.io.IOException;
import java.lang.foreign.MemorySegment;

/** A volume on a target as one end of a copy. Thread-safe, as its {@link BlockDevice} is. */
record VolumeDisk(BlockDevice device, AllocationMap allocation) implements Disk {
    VolumeDisk(BlockDevice device) {
        this(device, new AllocationMap(device));
    }

    @Override
    public long nextData(long position) {
        return allocation.nextData(position);
    }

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
