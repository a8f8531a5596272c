package io.blockwire.target.scsi;

import io.blockwire.fabric.loop.Fifo;
import io.blockwire.target.core.Command;
import io.blockwire.wire.scsi.Lun;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Stream;
import jdk.internal.vm.annotation.Contended;
import org.jspecify.annotations.Nullable;

/**
 * The SCSI commands of one connection of an I_T nexus (SAM-5, "Task set management"). The commands of one logical unit
 * start in their order of arrival, each once it has its unsolicited data. An ORDERED command runs alone. The
 * connection's poller owns the task set.
 *
 * <p>To start a task, the task set calls its transport, which validates the command with {@link ScsiCommand#prepare}
 * and passes the command to the {@code Connection}. A WRITE gets its data there, and goes on to {@link BlockCommands}.
 */
public final class TaskSet {
    /**
     * The number of task queues. A LUN's queue is its number modulo this, so LUNs may share a queue. Sharing only
     * orders their commands more strictly than necessary.
     */
    private static final int QUEUES = 64;

    private final Consumer<Predicate<Command>> abortAdmitted;
    private final List<@Nullable ScsiTask> tasks = new ArrayList<>();
    private final LunQueue[] queues =
            Stream.generate(LunQueue::new).limit(QUEUES).toArray(LunQueue[]::new);

    /** Whether no task may start: during an abort, and after the connection has stopped. */
    private boolean paused;

    /**
     * The number of aborted tasks that have not been released, plus one from {@link #abort} until its caller calls
     * {@link #endAbort}.
     */
    private int aborting;

    /** The callbacks of the aborts in progress. Each connection of the nexus can ask for one abort at a time. */
    private final Queue<Runnable> afterAborts = new ArrayDeque<>();

    /** The waiting and running tasks of the LUNs that share one queue. */
    @Contended
    private static final class LunQueue {
        final Fifo<ScsiTask> waiting = new Fifo<>();
        int running;
        boolean orderedIsRunning;

        /** Set while tasks are being started, because a task that completes at once re-enters {@code start}. */
        boolean starting;
    }

    /**
     * {@code abortAdmitted} aborts the matching commands that have already started and been passed to the connection.
     */
    public TaskSet(Consumer<Predicate<Command>> abortAdmitted) {
        this.abortAdmitted = abortAdmitted;
    }

    /**
     * Registers a task object under the transport's index for it, so that task management finds the commands that use
     * it. Null unregisters the object.
     */
    public void register(int index, @Nullable ScsiTask task) {
        while (tasks.size() <= index) {
            tasks.add(null);
        }
        tasks.set(index, task);
    }

    /** Adds a command that has arrived, and starts it unless it must wait for its data or for earlier commands. */
    public void add(ScsiTask task, int lun, long tag, long arrival, boolean ordered) {
        task.command.setLun(lun);
        task.tag = tag;
        task.arrival = arrival;
        task.ordered = ordered;
        task.abortable = true;
        task.abortedByOther = false;
        queueOf(task).waiting.add(task);
        start(queueOf(task));
    }

    /** Whether the logical unit, or another that shares its queue, has a task of this connection. */
    public boolean hasTasks(int lun) {
        LunQueue queue = queues[lun & (QUEUES - 1)];
        return queue.running > 0 || !queue.waiting.isEmpty();
    }

    private LunQueue queueOf(ScsiTask task) {
        return queues[task.command.lun() & (QUEUES - 1)];
    }

    /** Starts every task that can start. Call it when a task's unsolicited data is complete. */
    public void startReadyTasks() {
        for (LunQueue queue : queues) {
            start(queue);
        }
    }

    private void start(LunQueue queue) {
        if (paused || queue.starting) {
            return;
        }
        queue.starting = true;
        for (ScsiTask task = queue.waiting.peek(); task != null && mayStart(task, queue); task = queue.waiting.peek()) {
            queue.waiting.poll();
            queue.running++;
            queue.orderedIsRunning = task.ordered;
            task.running = true;
            task.transport.start(task.abortedByOther);
        }
        queue.starting = false;
    }

    private static boolean mayStart(ScsiTask task, LunQueue queue) {
        return !queue.orderedIsRunning && !task.transport.awaitsData() && (!task.ordered || queue.running == 0);
    }

    /**
     * Records that the command, or one round (part) of its transfer, has been executed. Returns whether the host gets a
     * response. After the last round, an abort no longer matches the task, and so does not wait for its response to be
     * sent. A transport whose aborts may be answered on another connection needs that wait, and asks {@link
     * ScsiTask#isAborted} instead.
     */
    public boolean onExecuted(ScsiTask task) {
        task.abortable = task.command.hasMoreRounds();
        return !task.aborted;
    }

    /**
     * Records that the transport has released the task's request, and starts the tasks that waited for this task. The
     * request may have carried something other than a SCSI command.
     */
    public void onReleased(ScsiTask task) {
        LunQueue queue = queueOf(task);
        boolean wasAborted = task.aborted;
        task.abortable = false;
        task.aborted = false;
        if (task.running) {
            task.running = false;
            queue.running--;
            queue.orderedIsRunning = false;
        }
        if (wasAborted) {
            endAbort();
        }
        if (!queue.waiting.isEmpty()) {
            start(queue);
        }
    }

    /** Aborts, on behalf of another host, the matching tasks that have not started. Each fails when its turn comes. */
    public void abortWaiting(Predicate<Command> which) {
        for (int i = 0; i < tasks.size(); i++) {
            ScsiTask task = tasks.get(i);
            if (task != null) {
                task.abortedByOther |= task.abortable && !task.running && which.test(task.command);
            }
        }
    }

    /**
     * Aborts the matching tasks, which get no response, and returns whether there were any. The caller must then call
     * {@link #endAbort}.
     *
     * @param before a position in the order of arrival; only the tasks that arrived earlier are aborted
     * @param lun {@link Lun#NONE} for every logical unit
     * @param byTag whether only the task with {@code tag} is aborted
     * @param then runs when the last aborted task has been released, which waits for any disk I/O of that task
     */
    public boolean abort(long before, int lun, boolean byTag, long tag, Runnable then) {
        boolean wasPaused = paused;
        paused = true;
        aborting++;
        afterAborts.add(then);
        boolean found = false;
        for (int i = 0; i < tasks.size(); i++) {
            ScsiTask task = tasks.get(i);
            if (task != null
                    && task.abortable
                    && task.arrival < before
                    && (lun == Lun.NONE || task.command.lun() == lun)
                    && (!byTag || task.tag == tag)) {
                found = true;
                aborting += task.aborted ? 0 : 1;
                task.aborted = true;
                if (queueOf(task).waiting.remove(task)) {
                    task.transport.drop();
                }
            }
        }
        abortAdmitted.accept(command -> command instanceof ScsiCommand scsi && scsi.task().aborted);
        paused = wasPaused;
        startReadyTasks();
        return found;
    }

    /**
     * Allows the callback of {@link #abort} to run, once all aborted tasks are released. This is a separate call so
     * that the caller can first prepare the response that the callback sends.
     */
    public void endAbort() {
        aborting--;
        while (aborting == 0 && !afterAborts.isEmpty()) {
            afterAborts.remove().run();
        }
    }

    /** Drops the tasks that have not started, and starts no more. Call it when the connection has stopped. */
    public void dropWaitingTasks() {
        paused = true;
        for (LunQueue queue : queues) {
            for (ScsiTask task = queue.waiting.poll(); task != null; task = queue.waiting.poll()) {
                task.transport.drop();
            }
        }
    }
}
