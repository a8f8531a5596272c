package io.blockwire.target.copy;

/** Receives the progress of a copy, on the thread that runs it. Each method may throw, to end the copy. */
public interface CopyProgress {
    /**
     * Reports a step. It is called while no range is locked, and may sleep.
     *
     * @param passed the bytes of the image that the step has dealt with, including holes
     * @param copied the bytes that it has read, and written if they differed
     */
    void onStep(long passed, long copied);
}
