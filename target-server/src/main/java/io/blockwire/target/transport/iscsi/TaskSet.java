package io.blockwire.target.transport.iscsi;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.loop.Fifo;
import io.blockwire.target.transport.Request;
import io.blockwire.wire.iscsi.Bhs;
import io.blockwire.wire.scsi.Lun;
import org.jspecify.annotations.Nullable;

/**
 * A session's SCSI commands, on its poller. They start in the order of their arrival, once they have the data that comes
 * unasked. An ORDERED one runs alone.
 */
final class TaskSet {
    private final IscsiLayer layer;
    private final Datamover mover;
    private final Fifo<Request> waiting = new Fifo<>();
    private int running;
    private boolean alone;
    private boolean starting;
    /** The aborted commands that have not been released, and what waits for that. */
    private int ending;

    private @Nullable Exchange afterwards;

    TaskSet(IscsiLayer layer, Datamover mover) {
        this.layer = layer;
        this.mover = mover;
    }

    void add(Task task) {
        task.isScsi = true;
        task.open = true;
        task.ordered = (task.flags() & Bhs.ATTRIBUTE) == Bhs.ORDERED;
        waiting.add(task);
        startWhatCan();
    }

    void startWhatCan() {
        if (starting) {
            return;
        }
        starting = true;
        while (!alone && waiting.peek() instanceof Task task && !task.awaitsData && (!task.ordered || running == 0)) {
            waiting.poll();
            running++;
            task.running = true;
            alone = task.ordered;
            task.prepare(layer.nexus());
            mover.admit(task);
        }
        starting = false;
    }

    void onReleased(Task task) {
        boolean wasAborted = task.aborted;
        task.open = false;
        task.aborted = false;
        if (task.running) {
            task.running = false;
            running--;
            alone = false;
        }
        if (wasAborted) {
            onEnded();
        }
        if (!waiting.isEmpty()) {
            startWhatCan();
        }
    }

    /**
     * Aborts the commands that came before a request and that it names. They get no response. The request goes on to the
     * control plane when the last of them has ended, which for one that a disk has is when the disk is done. Returns
     * whether there were any.
     */
    boolean abort(Exchange request, int lun, int tag) {
        boolean wasStarting = starting;
        starting = true;
        ending++;
        afterwards = request;
        boolean found = false;
        for (Task task : mover.tasks()) {
            if (task.open
                    && task.arrival < request.task.arrival
                    && (lun == Lun.NONE || task.lun == lun)
                    && (tag == Bhs.NO_TAG || task.tag == tag)) {
                found = true;
                task.aborted = true;
                ending++;
                if (!task.running) {
                    waiting.remove(task);
                    layer.drop(task);
                }
            }
        }
        boolean _ = mover.abort(command -> command.owner instanceof Task task && task.aborted);
        starting = wasStarting;
        startWhatCan();
        return found;
    }

    /** Ends the call of {@link #abort}, once the request has what it is to answer. */
    void onEnded() {
        if (--ending == 0) {
            layer.sendToControlPlane(requireNonNull(afterwards));
        }
    }

    /** The connection has stopped. */
    void abandon() {
        starting = true;
        while (waiting.poll() instanceof Task task) {
            layer.drop(task);
        }
    }
}
