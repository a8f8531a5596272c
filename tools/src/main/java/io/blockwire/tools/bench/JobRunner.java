package io.blockwire.tools.bench;

import io.blockwire.initiator.PolledQueue;
import io.blockwire.tools.bench.job.Direction;
import io.blockwire.tools.bench.job.Job;
import io.blockwire.tools.bench.job.Region;
import io.blockwire.tools.bench.job.Workload;
import io.blockwire.tools.bench.result.Recorder;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** One copy of a job on its queue: what is issued when, and when it is over. It allocates nothing while it runs. */
final class JobRunner {
    /** How long any one wait is, so that the runtime and a Ctrl-C are noticed. */
    private static final long SLICE_NS = TimeUnit.MILLISECONDS.toNanos(50);

    /** How long a run that is cancelled waits for what is under way. */
    private static final long FAREWELL_NS = TimeUnit.SECONDS.toNanos(2);

    /** A sleep may overshoot by this much, so the last stretch before an I/O is due is spun. */
    private static final long SLEEP_SLACK_NS = TimeUnit.MICROSECONDS.toNanos(200);

    private final Job job;
    private final Region region;
    private final InflightIos flight;
    private final Recorder recorder;
    private final AtomicBoolean cancelled;
    private final boolean sharesBlocks;
    private final Workload load;

    /** It follows the load, to read back what that wrote. */
    private final @Nullable Workload echo;

    private long nowNs;
    private long rampEndsNs;
    private boolean ramping;
    private long deadlineNs;

    /** What the times of rated I/Os count from. */
    private long scheduleNs;

    private long ios;
    private long loopBytes;
    private long loops;
    private long unechoed;
    private long writesUnechoed;
    private long writesUnflushed;
    private int startedSinceWait;

    JobRunner(JobInstance copy, PolledQueue queue, Recorder recorder, long run, AtomicBoolean cancelled) {
        job = copy.job();
        region = copy.region();
        sharesBlocks = copy.sharesBlocks();
        this.recorder = recorder;
        this.cancelled = cancelled;
        flight = new InflightIos(job, queue, new Payload(queue.buffers(), job, run, copy.number()), recorder);
        flight.pass = sharesBlocks ? 0 : Payload.firstPassOf(copy.number());
        load = new Workload(job, region, copy.number());
        boolean readsBack =
                job.data().verify() == Job.Verify.YES && job.access().mode().has(Direction.WRITE);
        echo = readsBack ? new Workload(job, region, copy.number()) : null;
        if (readsBack) {
            flight.expectation = Payload.Expectation.THIS_PASS;
        } else if (job.data().verify() == Job.Verify.ONLY) {
            boolean wholePasses = job.timing().runtimeNs() == 0
                    && job.timing().rampNs() == 0
                    && region.loopBytes() == region.length()
                    && region.ios() == Long.MAX_VALUE
                    && job.access().visitsEveryBlock();
            flight.expectation = wholePasses ? Payload.Expectation.ONE_PASS : Payload.Expectation.ONE_RUN;
        }
    }

    void run() {
        nowNs = System.nanoTime();
        scheduleNs = nowNs;
        ramping = job.timing().rampNs() > 0;
        rampEndsNs = nowNs + job.timing().rampNs();
        deadlineNs = rampEndsNs
                + (job.timing().runtimeNs() == 0
                        ? Long.MAX_VALUE / 2
                        : job.timing().runtimeNs());
        recorder.begin(rampEndsNs);
        while (!isOver()) {
            issue();
            boolean loopOver = loopBytes >= region.loopBytes() && !ramping;
            if (loopOver || load.isPassOver()) {
                endPass(loopOver);
            } else if (job.data().backlog() > 0 && writesUnechoed >= job.data().backlog()) {
                readBack();
            }
        }
        drain();
        if (job.data().flushesAtEnd() && job.changesData() && !cancelled.get()) {
            flight.start(InflightIos.Kind.LAST_FLUSH, 0, 0, 0);
            drain();
        }
        readBack();
    }

    private boolean isOver() {
        if (ramping && nowNs - rampEndsNs >= 0) {
            ramping = false;
            ios = 0;
            loopBytes = 0;
        }
        boolean enough = !ramping
                && (ios >= region.ios()
                        || (!job.timing().timeBased() && loops >= region.loops() && loopBytes >= region.restBytes()));
        return enough || nowNs - deadlineNs >= 0 || cancelled.get();
    }

    private void issue() {
        if (job.data().flushEvery() > 0 && writesUnflushed >= job.data().flushEvery() && makeRoom()) {
            writesUnflushed = 0;
            flight.start(InflightIos.Kind.FLUSH, 0, 0, 0);
        }
        if (!makeRoom() || isOver()) {
            return;
        }
        load.advance();
        long dueNs = load.dueNs() == Workload.AT_ONCE ? 0 : scheduleNs + load.dueNs();
        InflightIos.Kind kind = kindOf(load.direction());
        if (dueNs != 0 && !waitUntil(dueNs)) {
            return;
        } else if (kind != null) {
            flight.start(kind, load.offset(), load.length(), dueNs);
            startedSinceWait++;
        } else {
            nowNs = System.nanoTime();
        }
        int writes = load.direction() == Direction.WRITE && job.changesData() ? 1 : 0;
        writesUnflushed += writes;
        writesUnechoed += writes;
        unechoed++;
        ios++;
        loopBytes += load.length();
        recorder.setProgress(
                ramping
                        ? 0
                        : Math.max(
                                job.timing().timeBased()
                                        ? 0
                                        : (loops + (double) loopBytes / region.loopBytes()) / region.loops(),
                                (double) ios / region.ios()));
    }

    /** Null for a read of a mixed load that only verifies. */
    private InflightIos.@Nullable Kind kindOf(Direction direction) {
        Job.Verify verify = job.data().verify();
        if (verify == Job.Verify.ONLY) {
            return direction == Direction.WRITE ? InflightIos.Kind.CHECKED_READ : null;
        }
        return switch (direction) {
            case READ ->
                verify == Job.Verify.YES && echo == null ? InflightIos.Kind.CHECKED_READ : InflightIos.Kind.READ;
            case WRITE -> job.access().mode().isPaired() ? InflightIos.Kind.TRIM_THEN_WRITE : InflightIos.Kind.WRITE;
            case TRIM -> InflightIos.Kind.TRIM;
        };
    }

    /** Waits for a free slot, as the depth's options say. False if the run was cancelled first. */
    private boolean makeRoom() {
        Job.Depth depth = job.depth();
        if (flight.isFull()) {
            int level = Math.min(depth.low(), depth.most() - Math.max(1, depth.completeMin()));
            while (flight.count() > level && !cancelled.get()) {
                await(SLICE_NS);
            }
        } else if (startedSinceWait >= depth.completeMax()) {
            await(0);
        }
        return !flight.isFull();
    }

    private void await(long timeoutNs) {
        flight.await(timeoutNs);
        nowNs = System.nanoTime();
        startedSinceWait = 0;
    }

    /** False if the job ends first. */
    private boolean waitUntil(long dueNs) {
        for (nowNs = System.nanoTime(); dueNs - nowNs > 0 && !isOver(); ) {
            long left = Math.min(dueNs - nowNs, SLICE_NS);
            if (flight.count() == 0 && left > SLEEP_SLACK_NS) {
                LockSupport.parkNanos(left - SLEEP_SLACK_NS);
            }
            await(left - SLEEP_SLACK_NS);
        }
        return dueNs - nowNs <= 0;
    }

    private void drain() {
        for (long since = nowNs;
                flight.count() > 0 && nowNs - since < FAREWELL_NS;
                since = cancelled.get() ? since : nowNs) {
            await(SLICE_NS);
        }
    }

    private void endPass(boolean loopOver) {
        if (job.data().verify() != Job.Verify.NO && job.changesData()) {
            drain();
            readBack();
            flight.pass += sharesBlocks ? 0 : 1; // jobs that write the same blocks at once must write the same bytes
        }
        load.beginPass();
        if (echo != null) {
            echo.beginPass();
        }
        loops += loopOver ? 1 : 0;
        loopBytes = loopOver ? 0 : loopBytes;
    }

    /** Checks what was written since the last time. The runtime does not cut this short, and rates do not count it. */
    private void readBack() {
        if (echo == null || unechoed == 0) {
            return;
        }
        drain();
        long began = nowNs;
        recorder.setVerifying(true, nowNs);
        for (; unechoed > 0 && !cancelled.get() && makeRoom(); unechoed--) {
            echo.advance();
            if (echo.direction() == Direction.WRITE) {
                flight.start(InflightIos.Kind.CHECKED_READ, echo.offset(), echo.length(), 0);
            }
        }
        drain();
        recorder.setVerifying(false, nowNs);
        writesUnechoed = 0;
        scheduleNs += nowNs - began;
    }
}
