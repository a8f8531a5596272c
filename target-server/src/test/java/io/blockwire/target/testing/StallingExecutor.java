package io.blockwire.target.testing;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.function.BooleanSupplier;

/**
 * A replacement for a target's thread pools, which runs each task inline except the one that a test stalls. The test's
 * thread owns it.
 */
public final class StallingExecutor implements Executor {
    private final List<Runnable> stalled = new ArrayList<>();
    private BooleanSupplier stalls = () -> false;

    /** Stalls the first task that is submitted while the condition is true. */
    public void stallWhen(BooleanSupplier condition) {
        stalls = condition;
    }

    @Override
    public void execute(Runnable task) {
        if (stalls.getAsBoolean()) {
            stalls = () -> false;
            stalled.add(task);
        } else {
            task.run();
        }
    }

    /** Runs the stalled tasks, and returns whether there were any. */
    public boolean resume() {
        stalls = () -> false;
        List<Runnable> tasks = List.copyOf(stalled);
        stalled.clear();
        tasks.forEach(Runnable::run);
        return !tasks.isEmpty();
    }
}
