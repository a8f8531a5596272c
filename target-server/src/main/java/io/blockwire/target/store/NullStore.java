package io.blockwire.target.store;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.pool.Segment;

/** A store that discards writes and reads as zeroes, so that a benchmark measures the target alone. It is stateless. */
public final class NullStore implements Store {
    @Override
    public void start(StoreOp op) {
        if (op.action() == StoreOp.Action.READ) {
            for (Segment segment = op.chain(); segment != null; segment = segment.next()) {
                Memory.zero(segment.address(), segment.length());
            }
        }
        op.finish(0);
    }

    @Override
    public boolean isInMemory() {
        return true;
    }

    @Override
    public long addressOf(long position, long length) {
        return Zeroes.SEGMENT.address();
    }

    @Override
    public boolean discardZeroes() {
        return true;
    }

    @Override
    public boolean extendTo(long size) {
        return false;
    }

    @Override
    public boolean keepsData() {
        return false;
    }

    @Override
    public void close() {}
}
