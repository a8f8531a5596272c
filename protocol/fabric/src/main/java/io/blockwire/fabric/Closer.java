package io.blockwire.fabric;

import java.util.ArrayDeque;
import java.util.Deque;

/**
 * A stack of resources that are closed in reverse order of addition. It serves both to undo a set-up that fails half
 * way and for normal teardown. Not thread-safe.
 */
public final class Closer implements Resource {
    private final Deque<Resource> resources = new ArrayDeque<>();

    public <T extends Resource> T add(T resource) {
        resources.push(resource);
        return resource;
    }

    /** Adds a clean-up action, typically a lambda, to run on {@link #close}. */
    public void defer(Resource action) {
        resources.push(action);
    }

    /**
     * Moves all resources to a new closer, and leaves this closer empty. Call it as the last step of a successful
     * set-up, so that try-with-resources closes nothing.
     */
    public Closer transfer() {
        Closer newOwner = new Closer();
        newOwner.resources.addAll(resources);
        resources.clear();
        return newOwner;
    }

    /** Closes every resource even if some fail, and then throws the first failure. */
    @Override
    public void close() {
        RuntimeException failure = null;
        while (!resources.isEmpty()) {
            try {
                resources.pop().close();
            } catch (RuntimeException e) {
                if (failure == null) {
                    failure = e;
                } else {
                    failure.addSuppressed(e);
                }
            }
        }
        if (failure != null) {
            throw failure;
        }
    }
}
