package io.blockwire.target.store;

import java.util.Optional;

/**
 * A volume's backing store that passes every call on to another store. A test overrides the calls that it wants to
 * observe or change.
 */
class ForwardingStore implements Store {
    final Store inner;

    ForwardingStore(Store inner) {
        this.inner = inner;
    }

    @Override
    public void start(StoreOp op) {
        op.startOn(inner);
    }

    @Override
    public int queueDepth(DiskContext context) {
        return inner.queueDepth(context);
    }

    @Override
    public boolean isInMemory() {
        return inner.isInMemory();
    }

    @Override
    public long addressOf(long position, long length) {
        return inner.addressOf(position, length);
    }

    @Override
    public boolean comparesAndWrites(long bytes) {
        return inner.comparesAndWrites(bytes);
    }

    @Override
    public boolean discardZeroes() {
        return inner.discardZeroes();
    }

    @Override
    public boolean hasCache() {
        return inner.hasCache();
    }

    @Override
    public boolean keepsData() {
        return inner.keepsData();
    }

    @Override
    public boolean isWritable() {
        return inner.isWritable();
    }

    @Override
    public Optional<LocalDisk> describe() {
        return inner.describe();
    }

    @Override
    public void probe() {
        inner.probe();
    }

    @Override
    public Condition condition() {
        return inner.condition();
    }

    @Override
    public boolean extendTo(long size) {
        return inner.extendTo(size);
    }

    @Override
    public void setSize(long bytes) {
        inner.setSize(bytes);
    }

    @Override
    public void syncSize() {
        inner.syncSize();
    }

    @Override
    public void sync() {
        inner.sync();
    }

    @Override
    public void undoCreate() {
        inner.undoCreate();
    }

    @Override
    public void close() {
        inner.close();
    }
}
