package io.blockwire.tools.bench;

import static java.util.Objects.requireNonNull;

import io.blockwire.initiator.BlockDevice;
import io.blockwire.initiator.DeviceException;
import io.blockwire.initiator.Initiator;
import io.blockwire.initiator.NamespaceInfo;
import io.blockwire.tools.bench.job.Direction;
import io.blockwire.tools.bench.job.Job;
import io.blockwire.tools.bench.job.Region;
import io.blockwire.tools.host.Signatures;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.Text;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/** Fits jobs to their volumes, and makes every check that can be made before anything is written. */
final class Plan {
    private Plan() {}

    /** The copies of each job. With {@code force}, it may write over a file system. */
    static List<List<JobInstance>> of(Initiator host, List<Job> jobs, boolean force, Consumer<String> notes)
            throws DeviceException {
        Map<String, NamespaceInfo> volumes = new HashMap<>();
        for (String uri : jobs.stream().map(Job::uri).distinct().toList()) {
            try (BlockDevice device = host.open(uri)) {
                volumes.put(uri, device.info());
                if (!force
                        && !device.info().readOnly()
                        && jobs.stream().anyMatch(job -> job.uri().equals(uri) && job.changesData())) {
                    Signatures.guard(uri, device);
                }
            }
        }
        List<List<JobInstance>> fitted = new ArrayList<>();
        int number = 0;
        for (Job job : jobs) {
            NamespaceInfo volume = requireNonNull(volumes.get(job.uri()));
            fitted.add(new ArrayList<>());
            for (int index = 0; index < job.copies(); index++) {
                fitted.getLast()
                        .add(new JobInstance(
                                job, index, number++, volume, Region.of(job, index, volume, notes), false));
            }
        }
        for (int i = 0; i < jobs.size(); i++) {
            int place = i;
            List<JobInstance> rivals = IntStream.range(0, jobs.size())
                    .filter(other -> !waitsFor(jobs, place, other)
                            && !waitsFor(jobs, other, place)
                            && jobs.get(other).changesData())
                    .mapToObj(fitted::get)
                    .flatMap(List::stream)
                    .toList();
            fitted.get(i)
                    .replaceAll(copy -> new JobInstance(
                            copy.job(),
                            copy.index(),
                            copy.number(),
                            copy.volume(),
                            copy.region(),
                            sharesBlocks(copy, rivals)));
        }
        return fitted;
    }

    private static boolean waitsFor(List<Job> jobs, int waiter, int awaited) {
        List<Integer> after = jobs.get(waiter).timing().after();
        return waiter > awaited
                && (after.contains(awaited) || (!after.isEmpty() && waitsFor(jobs, after.getLast(), awaited)));
    }

    /** Throws if that must make verifying fail. */
    private static boolean sharesBlocks(JobInstance copy, List<JobInstance> writers) {
        boolean shares = false;
        for (JobInstance other : copy.job().data().verify() == Job.Verify.NO ? List.<JobInstance>of() : writers) {
            if (other.number() == copy.number()
                    || !other.volume().identity().equals(copy.volume().identity())
                    || !other.region().overlaps(copy.region())) {
                continue;
            }
            if (!copy.job().changesData()
                    || other.job().data().verify() == Job.Verify.NO
                    || other.job().access().mode().has(Direction.TRIM)) {
                throw new InputException(
                        "job " + Text.quoted(other.job().name()) + " would overwrite the blocks that job "
                                + Text.quoted(copy.job().name())
                                + " verifies; let both write with verify, or part them by stonewall or offset");
            }
            shares = true;
        }
        return shares;
    }
}
