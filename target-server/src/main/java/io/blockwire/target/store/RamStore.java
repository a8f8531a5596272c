package io.blockwire.target.store;

import io.blockwire.fabric.disk.DiskOp;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.linux.MemoryMapping;
import io.blockwire.fabric.pool.Segment;
import java.util.stream.Stream;

/** A store in memory. It grows by further mappings, so nothing moves while pollers use it. */
public final class RamStore implements Store {
    /** From this size on, zeroing gives the pages back, which takes too long for a poller. */
    private static final long DROP_FROM = 256 << 10;

    private volatile MemoryMapping[] pieces = {};

    public RamStore(long size) {
        extendTo(size);
    }

    @Override
    public boolean extendTo(long size) {
        long missing = size - Stream.of(pieces).mapToLong(MemoryMapping::size).sum();
        if (missing > 0) {
            pieces = Stream.concat(Stream.of(pieces), Stream.of(MemoryMapping.transparent(missing)))
                    .toArray(MemoryMapping[]::new);
        }
        return missing > 0;
    }

    @Override
    public void start(StoreOp op) {
        switch (op.action()) {
            case READ, WRITE -> transfer(op);
            case SYNC, MAP -> op.finish(0);
            case DISCARD, ZERO, ZERO_SPARSE -> zero(op);
            case COMPARE_AND_WRITE -> op.finish(Errno.EOPNOTSUPP);
        }
    }

    private void transfer(StoreOp op) {
        boolean read = op.action() == StoreOp.Action.READ;
        MemoryMapping[] all = pieces;
        int piece = 0;
        long at = op.position();
        long left = op.bytes();
        for (Segment segment = op.chain(); segment != null && left > 0; segment = segment.next()) {
            long length = Math.min(segment.length(), left);
            left -= length;
            for (long done = 0; done < length; ) {
                while (at >= all[piece].size()) {
                    at -= all[piece++].size();
                }
                long count = Math.min(length - done, all[piece].size() - at);
                long ours = all[piece].address() + at;
                long theirs = segment.address() + done;
                Memory.copy(read ? ours : theirs, read ? theirs : ours, count);
                done += count;
                at += count;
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
        long at = position;
        for (MemoryMapping piece : pieces) {
            if (at < piece.size()) {
                return at + length <= piece.size() ? piece.address() + at : 0;
            }
            at -= piece.size();
        }
        return 0;
    }

    private void zero(StoreOp op) {
        MemoryMapping[] all = pieces;
        while (op.progress() < op.bytes()) {
            int piece = 0;
            long at = op.position() + op.progress();
            while (at >= all[piece].size()) {
                at -= all[piece++].size();
            }
            long start = all[piece].address() + at;
            long count = Math.min(op.bytes() - op.progress(), all[piece].size() - at);
            boolean _ = op.advance(count);
            if (count >= DROP_FROM) {
                long firstPage = Memory.alignUp(start, Memory.PAGE);
                long endOfPages = (start + count) & -Memory.PAGE;
                Memory.zero(start, firstPage - start);
                Memory.zero(endOfPages, start + count - endOfPages);
                op.set(DiskOp.Kind.DROP_PAGES, -1, firstPage, endOfPages - firstPage, null, 0);
                op.submit();
                return;
            }
            Memory.zero(start, count);
        }
        op.finish(0);
    }

    @Override
    public void resume(StoreOp op, long result) {
        if (result < 0) {
            op.finish((int) -result);
        } else {
            zero(op);
        }
    }

    @Override
    public boolean discardZeroes() {
        return true;
    }

    @Override
    public void close() {
        Stream.of(pieces).forEach(MemoryMapping::close);
    }
}
