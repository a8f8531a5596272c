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
 * through their own cores, and aborts the commands of preempted hosts. The conductor owns it, and runs every callback.
 */
public final class ReservationCoordinator {
    /** A command core, which notifies the hosts that use its protocol. */
    public interface Notifier {
        /**
         * Notifies the registrants of volume {@code number} of the export with that NQN. Returns the commands of the
         * hosts that have lost their registration.
         */
        List<Selection> notifyHosts(String nqn, int number, Map<String, ReservationTransition.Notice> notices);
    }

    /** Some of the commands of one connection. */
    public record Selection(ConnectionHandle connection, Predicate<Command> which) {}

    /** A volume, with the NQN of its export and its number there. */
    public record ExportedVolume(String nqn, int number, Volume volume) {}

    private final Executor conductor;
    private final List<Notifier> notifiers = new ArrayList<>();

    public ReservationCoordinator(Executor conductor) {
        this.conductor = conductor;
    }

    public void add(Notifier notifier) {
        notifiers.add(notifier);
    }

    /** Makes a change of which no other host is notified. {@code then} runs once the change is durable or refused. */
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
     * Makes a change and notifies the other hosts. With {@code abortsPreempted} it also aborts the commands of the
     * hosts that have lost their registration, before {@code then} runs.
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

    /** Calls {@link Notifier#notifyHosts} on every core. */
    public List<Selection> notifyHosts(String nqn, int number, Map<String, ReservationTransition.Notice> notices) {
        return notifiers.stream()
                .flatMap(core -> core.notifyHosts(nqn, number, notices).stream())
                .toList();
    }

    /** Aborts commands one connection at a time, so that no poller's mailbox is flooded, and then runs {@code then}. */
    public static void abort(Iterator<Selection> selections, Runnable then) {
        if (selections.hasNext()) {
            Selection next = selections.next();
            next.connection.abort(next.which, _ -> abort(selections, then));
        } else {
            then.run();
        }
    }
}
