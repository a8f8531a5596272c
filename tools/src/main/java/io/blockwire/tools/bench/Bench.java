package io.blockwire.tools.bench;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.linux.Numa;
import io.blockwire.initiator.DeviceException;
import io.blockwire.initiator.core.Device;
import io.blockwire.initiator.core.Host;
import io.blockwire.initiator.core.IoQueue;
import io.blockwire.tools.bench.job.Job;
import io.blockwire.tools.bench.job.Jobs;
import io.blockwire.tools.bench.result.JobResult;
import io.blockwire.tools.bench.result.Recorder;
import io.blockwire.wire.text.Text;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** Runs jobs: each copy on a thread and a controller of its own, once the jobs that it waits for are over. */
public final class Bench {
    private final Host host;
    private final List<List<JobInstance>> plan;
    private final List<Recorder> recorders = new ArrayList<>();
    private final AtomicBoolean cancelled = new AtomicBoolean();
    private final long run = ChronoUnit.MICROS.between(Instant.EPOCH, Instant.now());

    /** Throws if a job does not suit its volume. With {@code force}, it may write over a file system. */
    public Bench(Host host, List<Job> jobs, boolean force, Consumer<String> notes) throws DeviceException {
        this.host = host;
        plan = Plan.of(host, jobs, force, notes);
        long originNs = System.nanoTime();
        plan.stream()
                .flatMap(List::stream)
                .forEach(copy -> recorders.add(new Recorder(copy.job(), copy.number(), copy.volume(), originNs)));
    }

    /** Runs the jobs of a command line's flags, and throws if one fails. */
    public static List<JobResult> run(Host host, String... flags) throws DeviceException {
        List<JobResult> results = new Bench(host, Jobs.of(flags), false, _ -> {}).run();
        firstError(results).ifPresent(error -> {
            throw new FabricException(error);
        });
        return results;
    }

    static Optional<String> firstError(List<JobResult> results) {
        return results.stream()
                .filter(result -> !result.error().isEmpty())
                .map(result -> "job " + Text.quoted(result.job().name()) + ": " + result.error())
                .findFirst();
    }

    /** For each copy of each job. Any thread may look at them. */
    List<Recorder> recorders() {
        return recorders;
    }

    /** Ends the run soon, with what it has measured. Any thread may call it. */
    public void cancel() {
        cancelled.set(true);
    }

    /** A job that fails ends the rest. */
    public List<JobResult> run() {
        List<CompletableFuture<Void>> ends = new ArrayList<>();
        for (List<JobInstance> copies : plan) {
            CompletableFuture<Void> start =
                    all(copies.getFirst().job().timing().after().stream().map(ends::get));
            List<CompletableFuture<Void>> connected = Stream.generate(CompletableFuture<Void>::new)
                    .limit(copies.size())
                    .toList();
            CompletableFuture<Void> together = all(connected.stream());
            ends.add(all(copies.stream()
                    .map(copy -> start.thenRunAsync(
                            () -> run(copy, connected.get(copy.index()), together),
                            Thread.ofPlatform()
                                    .name("bw-bench-" + copy.number())
                                    .daemon()::start))));
        }
        all(ends.stream()).join();
        return JobResult.report(recorders.stream().map(Recorder::result).toList());
    }

    private static CompletableFuture<Void> all(Stream<CompletableFuture<Void>> futures) {
        return CompletableFuture.allOf(futures.toArray(CompletableFuture<?>[]::new));
    }

    private void run(JobInstance copy, CompletableFuture<Void> connected, CompletableFuture<Void> together) {
        Job job = copy.job();
        Recorder recorder = recorders.get(copy.number());
        long start = System.nanoTime();
        while (!cancelled.get() && System.nanoTime() - start < job.timing().delayNs()) {
            LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(5));
        }
        try (Closer resources = new Closer()) {
            resources.defer(() -> connected.complete(null));
            if (!cancelled.get()) {
                Device device = host.open(job.uri());
                resources.defer(device::close);
                IoQueue queue = device.openQueue(job.depth().most(), job.bufferBytes());
                resources.defer(queue::close);
                pin(copy);
                recorder.open(queue::statistics);
                resources.defer(recorder::end);
                JobRunner runner = new JobRunner(copy, queue, recorder, run, cancelled);
                connected.complete(null);
                together.join();
                runner.run();
            }
        } catch (DeviceException | FabricException e) {
            recorder.fail(String.valueOf(e.getMessage()));
            cancel();
        }
    }

    private static void pin(JobInstance copy) {
        List<Integer> cpus = copy.job().timing().cpus();
        if (!cpus.isEmpty()
                && !Numa.pin(copy.job().timing().splitsCpus() ? List.of(cpus.get(copy.index() % cpus.size())) : cpus)) {
            throw new FabricException("cpus_allowed was denied");
        }
    }
}
