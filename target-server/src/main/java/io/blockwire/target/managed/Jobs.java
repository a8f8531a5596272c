package io.blockwire.target.managed;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.target.config.ApiToken;
import io.blockwire.target.config.Limits;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import io.blockwire.wire.text.InputException;
import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SequencedMap;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Function;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs jobs, each on its own thread, and remembers the recent ones. It adds each change to the trace. Thread-safe. */
final class Jobs {
    private static final Logger LOG = LoggerFactory.getLogger(Jobs.class);

    /**
     * The failures that are no fault of the request. Others are not traced, so that a caller cannot flood the trace.
     */
    private static final Set<ErrorCode> TRACED =
            EnumSet.of(ErrorCode.CANCELLED, ErrorCode.SYSTEM, ErrorCode.UNAVAILABLE, ErrorCode.BAD_STATE);

    private final Executor threads;
    private final VolumeRegistry registry;
    private final Function<Job, Job.Result> work;
    private final Map<UUID, Job> running = new LinkedHashMap<>();
    private final SequencedMap<UUID, Job> finished = new LinkedHashMap<>();
    private boolean stopping;

    Jobs(Executor threads, VolumeRegistry registry, Function<Job, Job.Result> work) {
        this.threads = threads;
        this.registry = registry;
        this.work = work;
    }

    /**
     * Starts a job. If the caller's latest running job on that volume has the same request, it may return that job
     * instead.
     */
    Job submit(VolumeRequest request, ApiToken caller) {
        Job job = new Job(request, caller);
        synchronized (this) {
            Job latest = running.values().stream()
                    .filter(other -> other.request().volume().equals(request.volume()))
                    .reduce(null, (_, later) -> later);
            if (stopping) {
                throw new TargetException(ErrorCode.UNAVAILABLE, "the target is stopping");
            } else if (latest != null
                    && isJoinable(request)
                    && latest.request().equals(request)
                    && latest.caller().equals(caller)) {
                return latest;
            } else if (running.values().stream()
                            .filter(other -> other.caller().name().equals(caller.name())
                                    && quotaOf(other.request()) == quotaOf(request))
                            .count()
                    >= Limits.JOBS_PER_CALLER) {
                throw new TargetException(
                        ErrorCode.TOO_MANY_REQUESTS,
                        Limits.JOBS_PER_CALLER + " of this token's jobs are running; wait for one to end");
            }
            running.put(job.id(), job);
        }
        threads.execute(() -> run(job));
        return job;
    }

    /** A change of hosts or limits holds no lock, so another may have reversed it while its job still waits. */
    private static boolean isJoinable(VolumeRequest request) {
        return !Set.of(JobKind.ALLOW, JobKind.DENY, JobKind.LIMIT).contains(request.kind());
    }

    /**
     * Returns the kind of job whose limit a request counts towards. Deny and allow each have their own, so that long
     * copies cannot keep a caller from handing a volume to another host. All other kinds share the limit of create.
     */
    private static JobKind quotaOf(VolumeRequest request) {
        return request.kind() == JobKind.DENY || request.kind() == JobKind.ALLOW ? request.kind() : JobKind.CREATE;
    }

    private void run(Job job) {
        try {
            Job.Result result = work.apply(job);
            if (result.changed()) {
                report(job, "done");
            }
            retire(job).complete(result);
        } catch (RuntimeException e) {
            RuntimeException failure = classify(e);
            if (job.hasCommitted() || (failure instanceof TargetException typed && TRACED.contains(typed.code()))) {
                report(job, (job.hasCommitted() ? "done, but " : "failed: ") + failure.getMessage());
            }
            retire(job).completeExceptionally(failure);
        }
    }

    /** Returns the exception that a caller gets for a job's failure. */
    private static RuntimeException classify(RuntimeException failure) {
        if (failure instanceof FabricException cause) {
            return cause.errno() == Errno.ENOSPC || cause.errno() == Errno.EDQUOT
                    ? new TargetException(ErrorCode.NO_SPACE, String.valueOf(cause.getMessage()))
                    : TargetException.of(cause);
        } else if (failure instanceof InputException) {
            return failure;
        }
        LOG.error("a job has failed with an internal error", failure);
        return new TargetException(ErrorCode.SYSTEM, "the job has failed with an internal error; see the daemon's log");
    }

    private synchronized CompletableFuture<Job.Result> retire(Job job) {
        running.remove(job.id());
        finished.put(job.id(), job);
        if (finished.size() > Limits.FINISHED_JOBS) {
            finished.pollFirstEntry();
        }
        return job.result();
    }

    private void report(Job job, String outcome) {
        registry.report(job.request().volume(), "token " + job.caller().name() + ": " + job.request() + ": " + outcome);
    }

    /**
     * Returns the jobs that a caller may see, which are its own unless it is an admin. The running jobs come first, and
     * then the newest.
     */
    synchronized List<Job> visibleTo(ApiToken caller) {
        return Stream.concat(running.values().stream(), finished.sequencedValues().reversed().stream())
                .filter(job -> caller.admin() || job.caller().name().equals(caller.name()))
                .toList();
    }

    /** Refuses further jobs and stops the running ones. The future completes when those have ended. */
    synchronized CompletableFuture<?> stop() {
        stopping = true;
        running.values().forEach(Job::stop);
        return CompletableFuture.allOf(running.values().stream()
                .map(job -> job.result().handle((_, _) -> true))
                .toArray(CompletableFuture<?>[]::new));
    }
}
