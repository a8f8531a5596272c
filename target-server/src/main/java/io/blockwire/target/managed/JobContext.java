package io.blockwire.target.managed;

import io.blockwire.target.config.ApiToken;
import io.blockwire.target.volume.PollerContexts;
import io.blockwire.wire.text.InputException;
import java.util.concurrent.Semaphore;

/**
 * What the code of an operation works with. Immutable.
 *
 * @param copyPermits limits the jobs that copy data at a time
 */
record JobContext(Job job, VolumeRegistry registry, VolumeDirectory directory, Semaphore copyPermits) {
    ApiToken caller() {
        return job.caller();
    }

    PollerContexts pollers() {
        return registry.resources().pollers();
    }

    RecordLock lock(Located volume) {
        return RecordLock.of(registry, volume, job, job.request().kind());
    }

    /** Serves a volume as its record now is, and waits until hosts can use it so. */
    void publish(String key) {
        job.await(registry.serve(key).whenPublished());
        job.await(registry.serve(key).whenPublished()); // a volume is opened on a new image once its old one is closed
    }

    /** Waits until a volume's record has its full effect on every gateway: see {@link ServedVolume#whenInEffect}. */
    void enforce(StorageState storage, String key) {
        job.await(registry.serve(key).whenInEffect());
        registry.awaitOtherGateways(storage, key, job::checkCancelled);
    }

    /** Returns the result of a job that leaves a managed volume. */
    Job.Result resultFor(String name, boolean changed) {
        publish(VolumeNames.keyOf(name));
        return Job.Result.of(
                changed,
                directory
                        .find(caller(), name)
                        .filter(Located::hasImage)
                        .map(directory::describe)
                        .orElse(null));
    }

    static void checkMultiple(long size, int blockSize) {
        if (size % blockSize != 0) {
            throw new InputException("the size must be a multiple of the " + blockSize + "-byte block");
        }
    }
}
