package io.blockwire.fabric.loop;

import io.blockwire.fabric.Resource;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** A thread that runs a duty cycle: it spins while there is work and for a short while after, then sleeps. */
public final class Runner implements Resource {
    private final DutyCycle duty;
    private final Spinning spinning;
    private final Thread thread;
    private volatile boolean running = true;

    /**
     * Starts the thread, and returns once {@code prologue} has run on it.
     *
     * @param onFailure told of the exception that ended the thread
     */
    public Runner(String name, DutyCycle duty, long spinNs, Runnable prologue, Consumer<Throwable> onFailure) {
        this.duty = duty;
        spinning = new Spinning(spinNs);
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
                    run();
                });
        started.join();
    }

    private void run() {
        while (running) {
            if (duty.work() == 0 && (duty.awaitsThreads() || !spinForWork())) {
                duty.sleep();
            }
        }
    }

    private boolean spinForWork() {
        boolean found = spin(spinning.budgetNs());
        spinning.onWaited(!found);
        return found;
    }

    /** Whether work turned up. The clock is read only here, so a busy loop never reads it. */
    private boolean spin(long spinNs) {
        long start = System.nanoTime();
        while (System.nanoTime() - start < spinNs) {
            if (duty.spin() > 0) {
                return true;
            }
            Thread.onSpinWait();
        }
        return false;
    }

    /** Stops the thread and waits for it. The duty cycle then belongs to the caller. */
    @Override
    public void close() {
        running = false;
        duty.wake();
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
