package io.blockwire.target.transport.rdma;

import static java.util.Objects.requireNonNull;

import org.jspecify.annotations.Nullable;

/**
 * The host's memory for one transfer: one or more descriptors, each an address, an rkey and a length. It is a cursor
 * that advances as RDMA Reads or Writes are built, and may be longer than the transfer. It is part of one request, and
 * belongs to that request's poller.
 */
public final class RemoteBuffer {
    /** A protocol's list of descriptors, which is read one descriptor at a time. */
    public interface DescriptorList {
        /** Passes the list's next descriptor to {@link RemoteBuffer#load}. */
        void loadNext(RemoteBuffer buffer);
    }

    private @Nullable DescriptorList list;
    private int descriptors;
    private long address;
    private int key;

    /** The bytes that remain of the current descriptor. */
    private int left;

    private boolean invalidates;
    private int keyToInvalidate;

    /** Makes the buffer a single descriptor. */
    public void set(long at, int rkey, int bytes) {
        load(at, rkey, bytes);
        descriptors = 1;
    }

    /** Makes the buffer a list of {@code count} descriptors, of which none has been loaded. */
    public void setList(DescriptorList source, int count) {
        list = source;
        descriptors = count;
        left = 0;
    }

    /** Sets the current descriptor. */
    public void load(long at, int rkey, int bytes) {
        address = at;
        key = rkey;
        left = bytes;
    }

    /** Makes the response a Send with Invalidate of that rkey. */
    public void invalidateWithResponse(int rkey) {
        invalidates = true;
        keyToInvalidate = rkey;
    }

    /** Makes the response a plain Send. */
    public void invalidateNothing() {
        invalidates = false;
    }

    boolean invalidates() {
        return invalidates;
    }

    int keyToInvalidate() {
        return keyToInvalidate;
    }

    int descriptors() {
        return descriptors;
    }

    long address() {
        return address;
    }

    int key() {
        return key;
    }

    int left() {
        return left;
    }

    void consume(int bytes) {
        address += bytes;
        left -= bytes;
    }

    /** If the current descriptor is used up, moves to the next one that is not empty. */
    void skipEmptyDescriptors() {
        while (left == 0) {
            requireNonNull(list).loadNext(this);
        }
    }
}
