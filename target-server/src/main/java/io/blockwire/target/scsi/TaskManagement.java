package io.blockwire.target.scsi;

import io.blockwire.target.core.ReservationCoordinator;
import io.blockwire.target.reservation.ReservationTransition;
import io.blockwire.target.volume.Volume;
import io.blockwire.wire.scsi.Lun;
import io.blockwire.wire.scsi.Sense;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.stream.Stream;

/**
 * The task management functions (SAM-5, "Task management functions"), and the target resets of SAM-2. A function runs
 * in two steps. The poller aborts the tasks of the connection that the request came on. Then the conductor
 * (control-plane) thread does what concerns the other connections of the nexus, and other hosts.
 */
public enum TaskManagement {
    ABORT_TASK,
    ABORT_TASK_SET,
    /** Each nexus has task sets of its own (TST is 001b), so this is the same as {@link #ABORT_TASK_SET}. */
    CLEAR_TASK_SET,
    LOGICAL_UNIT_RESET,
    TARGET_WARM_RESET,
    /** A warm reset that also disconnects the export's other SCSI hosts. */
    TARGET_COLD_RESET;

    private boolean addressesUnit() {
        return this == ABORT_TASK_SET || this == CLEAR_TASK_SET || this == LOGICAL_UNIT_RESET;
    }

    /** Returns whether the function addresses a logical unit that the host does not see, and so must be refused. */
    public boolean lacksUnit(NexusConnection requester, int lun) {
        return addressesUnit() && requester.nexus().unit(lun) == null;
    }

    /**
     * Runs the first step of the function, on the poller: aborts the connection's own tasks. The arguments and the
     * result are those of {@link TaskSet#abort}.
     */
    public boolean abortOwnTasks(TaskSet tasks, long before, int lun, long tag, Runnable then) {
        return tasks.abort(before, addressesUnit() ? lun : Lun.NONE, this == ABORT_TASK, tag, then);
    }

    /**
     * Runs the second step of the function, on the conductor (control-plane) thread. {@code then} runs once the
     * matching tasks on the other connections of the nexus have ended, and after a reset once no earlier command of
     * another host can reach a volume.
     */
    public void finish(NexusConnection requester, int lun, long tag, Runnable then) {
        Nexus nexus = requester.nexus();
        CompletableFuture<?>[] aborts = nexus.connectionsWithTasks()
                .filter(each -> !each.equals(requester))
                .map(other -> abortOn(other, lun, tag))
                .toArray(CompletableFuture<?>[]::new);
        CompletableFuture<?> _ = CompletableFuture.allOf(aborts)
                .thenRun(() -> nexus.service().conductor().execute(() -> applyToOtherHosts(nexus, lun, then)));
    }

    /** Aborts the matching tasks of a connection, on its poller. The result completes when they have been released. */
    private CompletableFuture<?> abortOn(NexusConnection connection, int lun, long tag) {
        CompletableFuture<Boolean> released = new CompletableFuture<>();
        Runnable report = () -> released.complete(true);
        connection.handle().pollerExecutor().execute(() -> {
            boolean _ = abortOwnTasks(connection.taskSet(), Long.MAX_VALUE, lun, tag, report);
            connection.taskSet().endAbort();
        });
        return released;
    }

    /** A read-only host may not disturb other hosts, so its resets do nothing here. */
    private void applyToOtherHosts(Nexus requester, int lun, Runnable then) {
        if (requester.isReadOnly()) {
            then.run();
            return;
        }
        switch (this) {
            case ABORT_TASK, ABORT_TASK_SET, CLEAR_TASK_SET -> then.run();
            case LOGICAL_UNIT_RESET -> reset(requester, lun, then);
            case TARGET_WARM_RESET -> reset(requester, Lun.NONE, then);
            case TARGET_COLD_RESET ->
                reset(requester, Lun.NONE, () -> {
                    // A reload may have made the host read-only while the reset was waiting.
                    requester.target().disconnect(nexus -> !requester.isReadOnly() && !nexus.equals(requester));
                    then.run();
                });
        }
    }

    /** Resets one logical unit, or with {@link Lun#NONE} all logical units that the host sees. */
    private static void reset(Nexus requester, int lun, Runnable then) {
        List<LogicalUnit> units = requester.visibleUnits().stream()
                .filter(unit -> lun == Lun.NONE || unit.lun() == lun)
                .toList();
        requester.service().log(requester + " resets " + (lun == Lun.NONE ? "all LUNs" : "LUN " + lun));
        for (LogicalUnit unit : units) {
            unit.setControlMode(false, false);
            requester
                    .target()
                    .raiseAttention(unit, lun == Lun.NONE ? Sense.POWER_ON_OR_RESET : Sense.LOGICAL_UNIT_RESET, null);
        }
        List<ReservationCoordinator.Selection> others = requester
                .target()
                .nexuses()
                .filter(nexus -> !nexus.equals(requester))
                .flatMap(nexus -> nexus.selectCommands(lun))
                .toList();
        ReservationCoordinator.abort(
                others.iterator(),
                () -> quiesce(
                        units.stream()
                                .flatMap(unit -> Stream.ofNullable(unit.volume()))
                                .iterator(),
                        requester.service().conductor(),
                        then));
    }

    /** For one volume after another, waits for its I/O in flight and then releases any SPC-2 RESERVE. */
    private static void quiesce(Iterator<Volume> volumes, Executor conductor, Runnable then) {
        if (!volumes.hasNext()) {
            then.run();
            return;
        }
        Volume volume = volumes.next();
        CompletableFuture<?> _ = volume.barrier()
                .thenCompose(_ -> volume.reservations().change("", ReservationTransition::reset))
                .thenRun(() -> conductor.execute(() -> quiesce(volumes, conductor, then)));
    }
}
