package io.blockwire.target.transport.iscsi;

import static java.util.Objects.requireNonNull;

import io.blockwire.fabric.loop.Fifo;
import io.blockwire.target.core.Command;
import io.blockwire.target.transport.Request;
import io.blockwire.wire.iscsi.Bhs;
import io.blockwire.wire.scsi.Lun;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A session's SCSI commands, on its poller. Those of a LUN start in the order of their arrival, once they have the
 * data that comes unasked. An ORDERED one runs alone.
 */
final class TaskSet {
    /** LUNs that are this far apart share a line, which is only stricter than it need be. */
    private static final int LINES = 64;

    private final IscsiSession session;
    private final Datamover mover;
    private final Line[] lines = Stream.generate(Line::new).limit(LINES).toArray(Line[]::new);
    private boolean paused;
    /** The aborted commands that have not been released, and what waits for that. */
    private int ending;

    private @Nullable ControlPdu afterwards;

    private static final class Line {
        final Fifo<Request> waiting = new Fifo<>();
        int running;
        boolean alone;
        boolean starting;
    }

    TaskSet(IscsiSession session, Datamover mover) {
        this.session = session;
        this.mover = mover;
    }

    void add(IscsiTask task) {
        task.isScsi = true;
        task.open = true;
        task.ordered = (task.flags() & Bhs.ATTRIBUTE) == Bhs.ORDERED;
        task.doomed = false;
        task.scsi.setLun(task.lun);
        lineOf(task).waiting.add(task);
        start(lineOf(task));
    }

    private Line lineOf(IscsiTask task) {
        return lines[task.lun & (LINES - 1)];
    }

    void startWhatCan() {
        for (Line line : lines) {
            start(line);
        }
    }

    private void start(Line line) {
        if (paused || line.starting) {
            return;
        }
        line.starting = true;
        while (!line.alone
                && line.waiting.peek() instanceof IscsiTask task
                && !task.awaitsData
                && (!task.ordered || line.running == 0)) {
            line.waiting.poll();
            line.running++;
            task.running = true;
            line.alone = task.ordered;
            task.prepare(session.nexus());
            mover.admit(task);
        }
        line.starting = false;
    }

    /** Another host aborts them. Those that wait here fail when their turn comes. */
    void doom(Predicate<Command> which) {
        for (IscsiTask task : mover.tasks()) {
            task.doomed |= task.open && !task.running && which.test(task.scsi);
        }
    }

    void onReleased(IscsiTask task) {
        Line line = lineOf(task);
        boolean wasAborted = task.aborted;
        task.open = false;
        task.aborted = false;
        if (task.running) {
            task.running = false;
            line.running--;
            line.alone = false;
        }
        if (wasAborted) {
            onEnded();
        }
        if (!line.waiting.isEmpty()) {
            start(line);
        }
    }

    /**
     * Aborts the commands that came before a request and that it names. They get no response. The request goes on to
     * the control plane when the last of them has ended, which for one that a disk has is when the disk is done.
     * Returns whether there were any.
     */
    boolean abort(ControlPdu request, int lun, int tag) {
        boolean wasPaused = paused;
        paused = true;
        ending++;
        afterwards = request;
        boolean found = false;
        for (IscsiTask task : mover.tasks()) {
            if (task.open
                    && task.arrival < request.task.arrival
                    && (lun == Lun.NONE || task.lun == lun)
                    && (tag == Bhs.NO_TAG || task.tag == tag)) {
                found = true;
                task.aborted = true;
                ending++;
                if (!task.running) {
                    lineOf(task).waiting.remove(task);
                    session.drop(task);
                }
            }
        }
        boolean _ = mover.abort(command -> command.owner instanceof IscsiTask task && task.aborted);
        paused = wasPaused;
        startWhatCan();
        return found;
    }

    /** Ends the call of {@link #abort}, once the request has what it is to answer. */
    void onEnded() {
        if (--ending == 0) {
            session.sendToControlPlane(requireNonNull(afterwards));
        }
    }

    /** The connection has stopped. */
    void abandon() {
        paused = true;
        for (Line line : lines) {
            while (line.waiting.poll() instanceof IscsiTask task) {
                session.drop(task);
            }
        }
    }
}
