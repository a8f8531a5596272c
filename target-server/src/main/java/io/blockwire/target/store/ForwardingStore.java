package io.blockwire.target.store;

import java.util.Optional;

/**
 * The base of a store that wraps another. It passes every call on to the inner store, apart from those that give direct
 * access to the inner store's memory, which would bypass the wrapper. Thread-safe.
 */
public class ForwardingStore implements Store {
    protected final Store inner;

    public ForwardingStore(Store inner) {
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
    public boolean reportsCache() {
        return inner.reportsCache();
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
    public long allocatedBytes() {
        return inner.allocatedBytes();
    }

    @Override
    public void measureAllocation() {
        inner.measureAllocation();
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
    public void close() {
        inner.close();
    }
}
