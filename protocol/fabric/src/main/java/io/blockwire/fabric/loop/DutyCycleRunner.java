package io.blockwire.fabric.loop;

import io.blockwire.fabric.Resource;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/**
 * A thread that runs a {@link DutyCycle}. The thread polls while there is work, spins for a short time when the work
 * runs out, and then sleeps.
 */
public final class DutyCycleRunner implements Resource {
    /** The spin time of a thread that polls without pause. */
    public static final long NEVER_SLEEP = Long.MAX_VALUE;

    private final DutyCycle dutyCycle;
    private final SpinPolicy spinPolicy;
    private final Thread thread;
    private volatile boolean running = true;

    /**
     * Starts the thread, and returns once {@code prologue} has run on that thread.
     *
     * @param spinNs how long to spin without finding work before sleeping, or {@link #NEVER_SLEEP}
     * @param onFailure receives the uncaught exception, if one ends the thread
     */
    public DutyCycleRunner(
            String name, DutyCycle dutyCycle, long spinNs, Runnable prologue, Consumer<Throwable> onFailure) {
        this.dutyCycle = dutyCycle;
        spinPolicy = new SpinPolicy(spinNs);
        CompletableFuture<Void> started = new CompletableFuture<>();
        thread = Thread.ofPlatform()
                .name(name)
                .daemon()
                .uncaughtExceptionHandler((_, failure) -> {
                    started.complete(null);
                    onFailure.accept(failure);
                })
                .start(() -> {
                    prologue.run();
                    started.complete(null);
                    if (spinNs == NEVER_SLEEP) {
                        runWithoutSleep();
                    } else {
                        run();
                    }
                });
        started.join();
    }

    private void runWithoutSleep() {
        while (running) {
            if (dutyCycle.work() == 0) {
                while (running && dutyCycle.spin() == 0) {
                    Thread.onSpinWait();
                }
            }
        }
    }

    private void run() {
        while (running) {
            if (dutyCycle.work() == 0 && (dutyCycle.awaitsThreads() || !spinForWork())) {
                dutyCycle.sleep();
            }
        }
    }

    private boolean spinForWork() {
        boolean found = spin(spinPolicy.budgetNs());
        spinPolicy.onWaitEnded(!found);
        return found;
    }

    /**
     * Spins for up to {@code spinNs}, and returns whether work was found. Only this method reads the clock, so a loop
     * that always has work never pays for reading it.
     */
    private boolean spin(long spinNs) {
        long start = System.nanoTime();
        while (System.nanoTime() - start < spinNs) {
            if (dutyCycle.spin() > 0) {
                return true;
            }
            Thread.onSpinWait();
        }
        return false;
    }

    /**
     * Stops the thread and waits for it to exit. After that the calling thread may itself call the {@link DutyCycle}.
     */
    @Override
    public void close() {
        running = false;
        dutyCycle.wake();
        boolean interrupted = false;
        while (thread.isAlive()) {
            try {
                thread.join();
            } catch (InterruptedException e) {
                interrupted = true;
            }
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }
}
