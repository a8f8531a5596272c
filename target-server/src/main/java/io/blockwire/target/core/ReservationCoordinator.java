package io.blockwire.target.core;

import io.blockwire.target.reservation.ReservationTransition;
import io.blockwire.target.reservation.Reservations;
import io.blockwire.target.volume.Volume;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;

/**
 * Carries out a change of reservations for any protocol: it changes the volume's state, notifies the other hosts
 * through their own protocols, and aborts the commands of preempted hosts. The conductor (control-plane) thread owns
 * it, and runs every callback.
 */
public final class ReservationCoordinator {
    /** The NVMe or the SCSI layer, which tells its own hosts about reservation changes. */
    public interface Notifier {
        /**
         * Sends reservation notices to hosts. {@code number} is the volume's number (its NSID) in the export {@code
         * nqn}, and {@code notices} is keyed by registrant name. Returns selections of the preempted hosts' outstanding
         * commands on that volume, which the caller may abort.
         */
        List<Selection> notifyHosts(String nqn, int number, Map<String, ReservationTransition.Notice> notices);
    }

    /** The outstanding commands of one connection that match {@code which}. */
    public record Selection(ConnectionHandle connection, Predicate<Command> which) {}

    /** A volume, with the NQN of its export and its volume number (NSID) in that export. */
    public record ExportedVolume(String nqn, int number, Volume volume) {}

    private final Executor conductor;
    private final List<Notifier> notifiers = new ArrayList<>();

    public ReservationCoordinator(Executor conductor) {
        this.conductor = conductor;
    }

    public void add(Notifier notifier) {
        notifiers.add(notifier);
    }

    /**
     * Changes a volume's reservations without notifying other hosts. {@code then} runs once the change is durable or
     * refused.
     */
    public void change(
            Volume volume,
            String registrant,
            Function<ReservationTransition, ReservationTransition.Status> request,
            Consumer<Reservations.Result> then) {
        CompletableFuture<?> _ = volume.reservations()
                .change(registrant, request)
                .thenAccept(result -> conductor.execute(() -> then.accept(result)));
    }

    /**
     * Changes a volume's reservations and notifies the other hosts. With {@code abortsPreempted} it also aborts the
     * commands of the hosts that have lost their registration, before {@code then} runs.
     */
    public void changeAndNotify(
            ExportedVolume target,
            String registrant,
            Function<ReservationTransition, ReservationTransition.Status> request,
            boolean abortsPreempted,
            Consumer<ReservationTransition.Status> then) {
        change(target.volume, registrant, request, result -> {
            List<Selection> preempted = notifyHosts(target.nqn, target.number, result.notices());
            abort(
                    abortsPreempted ? preempted.iterator() : Collections.emptyIterator(),
                    () -> then.accept(result.status()));
        });
    }

    /** Calls {@link Notifier#notifyHosts} for every protocol, and joins the results. */
    public List<Selection> notifyHosts(String nqn, int number, Map<String, ReservationTransition.Notice> notices) {
        return notifiers.stream()
                .flatMap(core -> core.notifyHosts(nqn, number, notices).stream())
                .toList();
    }

    /**
     * Aborts commands one connection at a time, so that no poller's task queue is flooded, and then runs {@code then}.
     */
    public static void abort(Iterator<Selection> selections, Runnable then) {
        if (selections.hasNext()) {
            Selection next = selections.next();
            next.connection.abort(next.which, _ -> abort(selections, then));
        } else {
            then.run();
        }
    }
}
