package io.blockwire.system.volumes;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.initiator.BlockDevice;
import io.blockwire.target.copy.Waits;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.TreeSet;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Starts a target on what a kill or a cut of power leaves, at every step of every operation. */
@Tag("system")
@Timeout(600)
class CrashSimulationTest {
    private static final String STORAGES = TargetFolder.storage("a", "a") + TargetFolder.storage("b", "b");

    /** Most of a recovery is waiting, so several run at a time. */
    private static final int THREADS = 4;

    @TempDir
    Path folder;

    /** The state before each step, and after the last. */
    private final List<List<String>> states = new ArrayList<>();

    private volatile BlockDevice db;
    private long count;

    @AutoClose
    private final ExecutorService host = Executors.newSingleThreadExecutor();

    @Test
    void eachOperationIsDoneOrUndoneAndNoFlushedWriteIsLost() throws Exception {
        List<CrashRecorder.Crash> crashes = runCycle(folder.toRealPath().resolve("original"));
        assertThat(crashes.stream().map(CrashRecorder.Crash::step).distinct()).hasSameSizeAs(OperationCycle.STEPS);
        assertThat(states.getLast()).isEqualTo(states.getFirst());
        try (ExecutorService threads = Executors.newFixedThreadPool(THREADS)) {
            List<Future<?>> checks = IntStream.range(0, crashes.size())
                    .<Future<?>>mapToObj(
                            i -> threads.submit(() -> recover(crashes.get(i), folder.resolve("crash" + i))))
                    .toList();
            try {
                for (Future<?> check : checks) {
                    check.get();
                }
            } finally {
                checks.forEach(check -> check.cancel(false));
            }
        }
        System.out.println("recovered from " + crashes.size() + " crashes");
    }

    private List<CrashRecorder.Crash> runCycle(Path original) throws Exception {
        TargetFolder.configure(original, STORAGES);
        CrashRecorder recorder = new CrashRecorder(original);
        try (RunningTarget target =
                new RunningTarget(original, base -> recorder.watch(base, () -> countDuringMove(recorder)))) {
            OperationCycle.prepare(target.api, target::open);
            states.add(VolumeInventory.of(target.api, original));
            try (BlockDevice disk = target.open("db")) {
                for (OperationCycle.Step step : OperationCycle.STEPS) {
                    db = step.path().endsWith("/move") ? disk : null;
                    recorder.onStep(states.size() - 1);
                    step.run(target.api, target::open);
                    recorder.record(true);
                    db = null;
                    host.submit(() -> {}).get();
                    states.add(VolumeInventory.of(target.api, original));
                }
            }
            assertThat(OperationCycle.countIn(target.api)).isEqualTo(count).isPositive();
            return recorder.finish();
        }
    }

    /** Lets the host write and flush between two steps of a move, unless the move holds its I/O. */
    private void countDuringMove(CrashRecorder recorder) {
        BlockDevice disk = db;
        if (disk != null) {
            Waits.isDoneWithin(
                    host.submit(() -> {
                        OperationCycle.count(disk, ++count);
                        recorder.onFlushed(count);
                        return true;
                    }),
                    300);
        }
    }

    private boolean recover(CrashRecorder.Crash crash, Path copy) throws IOException {
        crash.restoreIn(copy);
        TargetFolder.configure(copy, STORAGES);
        try (RunningTarget target = new RunningTarget(copy)) {
            OperationCycle.awaitOneOf(
                    target.api, copy, states.subList(crash.step() + (crash.answered() ? 1 : 0), crash.step() + 2));
            assertThat(OperationCycle.countIn(target.api)).isGreaterThanOrEqualTo(crash.flushedCount());
            return true;
        } catch (AssertionError e) {
            throw new AssertionError(
                    OperationCycle.STEPS.get(crash.step()) + " left "
                            + new TreeSet<>(crash.files().keySet()),
                    e);
        }
    }
}
