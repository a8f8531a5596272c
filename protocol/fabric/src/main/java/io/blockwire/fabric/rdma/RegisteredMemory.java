package io.blockwire.fabric.rdma;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.pool.Extent;
import io.blockwire.fabric.pool.PoolMemory;
import java.util.Comparator;
import java.util.stream.Stream;

/**
 * Memory that is registered once, as MRs of at most 1 GiB each. One thread adds memory, and any thread may look up
 * lkeys meanwhile.
 */
public final class RegisteredMemory implements Resource {
    public static final long MAX_MR_BYTES = PoolMemory.MAX_PIECE_BYTES;

    private final Closer regions = new Closer();

    /** The MRs, in ascending order of address. Adding one replaces the array. */
    private volatile Key[] keys = {};

    private record Key(long start, long end, int lkey) {}

    public void add(ProtectionDomain pd, Extent memory, int access) {
        for (long at = memory.address(); at < memory.end(); at += MAX_MR_BYTES) {
            Extent range = new Extent(at, Math.min(MAX_MR_BYTES, memory.end() - at));
            Key key = new Key(
                    at, range.end(), regions.add(pd.register(range, access)).lkey());
            keys = Stream.concat(Stream.of(keys), Stream.of(key))
                    .sorted(Comparator.comparingLong(Key::start))
                    .toArray(Key[]::new);
        }
    }

    public boolean contains(long address) {
        return Stream.of(keys).anyMatch(key -> key.start <= address && address < key.end);
    }

    /** Returns the lkey of the MR that contains {@code address}. */
    public int lkey(long address) {
        Key[] all = keys;
        int low = 0;
        for (int high = all.length - 1; low < high; ) {
            int middle = (low + high) >>> 1;
            if (address < all[middle].end) {
                high = middle;
            } else {
                low = middle + 1;
            }
        }
        return all[low].lkey;
    }

    public int mrCount() {
        return keys.length;
    }

    @Override
    public void close() {
        regions.close();
    }
}
