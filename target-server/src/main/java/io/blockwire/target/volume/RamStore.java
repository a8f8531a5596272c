package io.blockwire.target.volume;

import io.blockwire.fabric.disk.DiskOp;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.fabric.linux.Mapping;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.pool.Segment;
import java.util.stream.Stream;

/** A store in memory. It grows by further mappings, so nothing moves while pollers use it. */
public final class RamStore implements Store {
    /** From this size on, zeroing gives the pages back, which takes too long for a poller. */
    private static final long DROP_FROM = 256 << 10;

    private volatile Mapping[] pieces = {};

    public RamStore(long size) {
        extendTo(size);
    }

    @Override
    public boolean extendTo(long size) {
        long missing = size - Stream.of(pieces).mapToLong(Mapping::size).sum();
        if (missing > 0) {
            pieces = Stream.concat(Stream.of(pieces), Stream.of(Mapping.transparent(missing)))
                    .toArray(Mapping[]::new);
        }
        return missing > 0;
    }

    @Override
    public void start(Step step) {
        switch (step.action) {
            case READ, WRITE -> transfer(step);
            case SYNC, MAP -> step.finish(0);
            case DISCARD, ZERO, ZERO_SPARSE -> zero(step);
            case COMPARE_AND_WRITE -> step.finish(Errno.EOPNOTSUPP);
        }
    }

    private void transfer(Step step) {
        boolean read = step.action == Step.Action.READ;
        Mapping[] all = pieces;
        int piece = 0;
        long at = step.position;
        long left = step.bytes;
        for (Segment segment = step.data; segment != null && left > 0; segment = segment.next()) {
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
        step.finish(0);
    }

    @Override
    public boolean isInMemory() {
        return true;
    }

    @Override
    public long addressOf(long position, long length) {
        long at = position;
        for (Mapping piece : pieces) {
            if (at < piece.size()) {
                return at + length <= piece.size() ? piece.address() + at : 0;
            }
            at -= piece.size();
        }
        return 0;
    }

    private void zero(Step step) {
        Mapping[] all = pieces;
        while (step.progress < step.bytes) {
            int piece = 0;
            long at = step.position + step.progress;
            while (at >= all[piece].size()) {
                at -= all[piece++].size();
            }
            long start = all[piece].address() + at;
            long count = Math.min(step.bytes - step.progress, all[piece].size() - at);
            step.progress += count;
            if (count >= DROP_FROM) {
                long firstPage = Memory.alignUp(start, Memory.PAGE);
                long endOfPages = (start + count) & -Memory.PAGE;
                Memory.zero(start, firstPage - start);
                Memory.zero(endOfPages, start + count - endOfPages);
                step.set(DiskOp.Kind.DROP_PAGES, -1, firstPage, endOfPages - firstPage, null, 0);
                step.submit();
                return;
            }
            Memory.zero(start, count);
        }
        step.finish(0);
    }

    @Override
    public void resume(Step step, long result) {
        if (result < 0) {
            step.finish((int) -result);
        } else {
            zero(step);
        }
    }

    @Override
    public boolean discardZeroes() {
        return true;
    }

    @Override
    public void close() {
        Stream.of(pieces).forEach(Mapping::close);
    }
}
