package io.blockwire.tools.bench;

import io.blockwire.fabric.FabricException;
import io.blockwire.initiator.PolledQueue;
import io.blockwire.tools.bench.job.Direction;
import io.blockwire.tools.bench.job.Job;
import io.blockwire.tools.bench.result.Recorder;
import io.blockwire.wire.text.Choices;
import java.util.stream.IntStream;

/** A job's I/Os that are under way: their buffers, their times, and what becomes of each. It allocates nothing. */
final class InflightIos implements PolledQueue.Completion {
    private final Job job;
    private final PolledQueue queue;
    private final Payload payload;
    private final Recorder recorder;
    private final int slotBytes;
    private final long[] offsets;
    private final int[] lengths;
    private final long[] startedNs;
    private final Kind[] kinds;
    private final boolean[] dirty;
    private final int[] freeSlots;
    private int free;
    private int unsubmitted;

    /** What writes are marked with, and checked reads are held against. It changes only while nothing is under way. */
    int pass;

    Payload.Expectation expectation = Payload.Expectation.ANY_RUN;

    /** What an I/O is for. */
    enum Kind {
        READ,
        CHECKED_READ,
        WRITE,
        TRIM,
        TRIM_THEN_WRITE,
        FLUSH,
        /** As in fio, it is not counted. */
        LAST_FLUSH
    }

    InflightIos(Job job, PolledQueue queue, Payload payload, Recorder recorder) {
        this.job = job;
        this.queue = queue;
        this.payload = payload;
        this.recorder = recorder;
        slotBytes = job.access().maxSize();
        free = job.depth().most();
        offsets = new long[free];
        lengths = new int[free];
        startedNs = new long[free];
        kinds = new Kind[free];
        dirty = new boolean[free];
        freeSlots = IntStream.range(0, free).toArray();
    }

    int count() {
        return freeSlots.length - free;
    }

    boolean isFull() {
        return free == 0;
    }

    /** Its latency counts from {@code startNs}, or with 0 from when it is ready to go. */
    void start(Kind kind, long offset, int length, long startNs) {
        int slot = freeSlots[--free];
        offsets[slot] = offset;
        lengths[slot] = length;
        begin(slot, kind, startNs);
        recorder.onIssued(count());
        if (++unsubmitted == job.depth().submitBatch()) {
            submit();
        }
    }

    private void begin(int slot, Kind kind, long startNs) {
        long at = (long) slot * slotBytes;
        kinds[slot] = kind;
        switch (kind) {
            case READ, CHECKED_READ -> {
                if (kind == Kind.CHECKED_READ) {
                    payload.spoil(at, lengths[slot]);
                }
                dirty[slot] = true;
                queue.read(offsets[slot], at, lengths[slot], slot);
            }
            case WRITE -> {
                // What a read left would do for any load but one that asks for particular data.
                payload.prepareWrite(
                        at,
                        offsets[slot],
                        lengths[slot],
                        pass,
                        dirty[slot] && job.data().pattern() != null);
                dirty[slot] &= lengths[slot] < slotBytes;
                queue.write(offsets[slot], at, lengths[slot], slot);
            }
            case TRIM, TRIM_THEN_WRITE -> queue.discard(offsets[slot], lengths[slot], slot);
            case FLUSH, LAST_FLUSH -> queue.flush(slot);
        }
        startedNs[slot] = startNs != 0 ? startNs : System.nanoTime();
    }

    private void submit() {
        if (unsubmitted > 0) {
            recorder.onSubmitted(unsubmitted);
            unsubmitted = 0;
            queue.submit();
        }
    }

    /** Submits, and takes completions: at least one, unless the time is up first. Returns how many. */
    int await(long timeoutNs) {
        submit();
        int count = queue.await(this, timeoutNs);
        if (count > 0) {
            recorder.onReaped(count);
        }
        return count;
    }

    @Override
    public void onDone(long tag, int status) {
        int slot = (int) tag;
        Kind kind = kinds[slot];
        long now = System.nanoTime();
        if (status != 0) {
            String what = kind == Kind.FLUSH || kind == Kind.LAST_FLUSH
                    ? "a flush"
                    : "the " + Choices.name(directionOf(kind)) + " at offset " + offsets[slot];
            throw new FabricException(what + " failed: " + queue.failure(status).getMessage());
        } else if (kind == Kind.FLUSH) {
            recorder.onFlushed(now - startedNs[slot]);
        } else if (kind != Kind.LAST_FLUSH) {
            recorder.onDone(directionOf(kind), lengths[slot], now - startedNs[slot], now);
        }
        if (kind == Kind.CHECKED_READ) {
            payload.check((long) slot * slotBytes, offsets[slot], lengths[slot], expectation, pass);
            recorder.onVerified();
        }
        if (kind == Kind.TRIM_THEN_WRITE) {
            begin(slot, Kind.WRITE, 0);
        } else {
            freeSlots[free++] = slot;
        }
    }

    private static Direction directionOf(Kind kind) {
        return switch (kind) {
            case READ, CHECKED_READ -> Direction.READ;
            case WRITE, FLUSH, LAST_FLUSH -> Direction.WRITE;
            case TRIM, TRIM_THEN_WRITE -> Direction.TRIM;
        };
    }
}
