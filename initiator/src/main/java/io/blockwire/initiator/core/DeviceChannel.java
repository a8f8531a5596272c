package io.blockwire.initiator.core;

import io.blockwire.initiator.BlockDevice;
import io.blockwire.wire.text.InputException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.NonWritableChannelException;
import java.nio.channels.SeekableByteChannel;

/**
 * A {@link SeekableByteChannel} over a block device. It is thread-safe: as with a file channel, only one call that uses
 * the position runs at a time.
 */
final class DeviceChannel implements SeekableByteChannel {
    private final BlockDevice device;
    private long position;
    private volatile boolean open = true;

    DeviceChannel(BlockDevice device) {
        this.device = device;
    }

    @Override
    public synchronized int read(ByteBuffer into) throws IOException {
        long left = size() - position;
        int count = Math.clamp(left, 0, into.remaining());
        if (count > 0) {
            device.read(position, into.slice(into.position(), count));
        }
        return left <= 0 && into.hasRemaining() ? -1 : advance(into, count);
    }

    @Override
    public synchronized int write(ByteBuffer from) throws IOException {
        int count = Math.clamp(size() - position, 0, from.remaining());
        if (device.info().readOnly()) {
            throw new NonWritableChannelException();
        } else if (count > 0) {
            device.write(position, from.slice(from.position(), count));
        } else if (from.hasRemaining()) {
            throw new IOException("the device ends at byte " + size());
        }
        return advance(from, count);
    }

    private int advance(ByteBuffer buffer, int count) {
        buffer.position(buffer.position() + count);
        position += count;
        return count;
    }

    @Override
    public synchronized long position() throws IOException {
        checkOpen();
        return position;
    }

    @Override
    public synchronized SeekableByteChannel position(long newPosition) throws IOException {
        checkOpen();
        InputException.checkRange("a position", newPosition, 0, Long.MAX_VALUE);
        position = newPosition;
        return this;
    }

    @Override
    public long size() throws IOException {
        checkOpen();
        return device.info().size();
    }

    @Override
    public SeekableByteChannel truncate(long size) throws IOException {
        if (size < size()) {
            throw new IOException("a block device cannot be truncated");
        }
        return this;
    }

    private void checkOpen() throws ClosedChannelException {
        if (!open) {
            throw new ClosedChannelException();
        }
    }

    @Override
    public boolean isOpen() {
        return open;
    }

    @Override
    public void close() {
        open = false;
    }
}
