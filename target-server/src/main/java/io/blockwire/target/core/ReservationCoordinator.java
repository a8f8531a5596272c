package io.blockwire.target.core;

import io.blockwire.target.reservation.Transition;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/** Carries a change of reservations to the hosts that it concerns, by any protocol. It is the control plane's. */
public final class ReservationCoordinator {
    private final List<Core> cores = new ArrayList<>();

    /** A core, as it hears of a change. */
    public interface Core {
        /** Tells its hosts, and returns the commands of those that have lost their registration. */
        List<Selection> tell(String nqn, int number, Map<String, Transition.Notice> notices);
    }

    /** Some of a connection's commands. */
    public record Selection(ConnectionHandle connection, Predicate<Command> which) {}

    public void add(Core core) {
        cores.add(core);
    }

    /** The change is of volume {@code number} of the export with that NQN. Returns as {@link Core#tell} does. */
    public List<Selection> tell(String nqn, int number, Map<String, Transition.Notice> notices) {
        return cores.stream()
                .flatMap(core -> core.tell(nqn, number, notices).stream())
                .toList();
    }

    /** One connection after the other, so that no mailbox is flooded. {@code then} runs on the control plane. */
    public static void abort(Iterator<Selection> selections, Runnable then) {
        if (selections.hasNext()) {
            Selection next = selections.next();
            next.connection.abort(next.which, _ -> abort(selections, then));
        } else {
            then.run();
        }
    }
}
