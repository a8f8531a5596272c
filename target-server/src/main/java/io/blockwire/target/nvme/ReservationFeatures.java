package io.blockwire.target.nvme;

import io.blockwire.target.reservation.Transition;
import io.blockwire.target.volume.Volume;
import io.blockwire.wire.nvme.Feature;
import io.blockwire.wire.nvme.Sqe;
import io.blockwire.wire.nvme.Status;
import java.util.Iterator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The two features that belong to a namespace's reservations: the notification mask, and persistence. */
final class ReservationFeatures {
    private static final int NOTICE_BITS = 0b1110;
    private static final int PERSISTENT = 1;

    private ReservationFeatures() {}

    static Reply get(int id, int nsid, Controller controller) {
        Namespace namespace = controller.namespace(nsid);
        if (namespace == null) {
            return Reply.error(nsid == Sqe.ALL_NAMESPACES ? Status.INVALID_FIELD : Subsystem.missing(nsid));
        } else if (id == Feature.RESERVATION_NOTIFICATION_MASK) {
            return Reply.value(controller.events.noticeMask(nsid));
        } else if (namespace.volume == null) {
            return Reply.error(Status.ANA_INACCESSIBLE);
        }
        return Reply.value(namespace.volume.reservations().current().persistent() ? PERSISTENT : 0);
    }

    /** Null if the command finishes later, once the change is saved. */
    static @Nullable Reply set(int id, NvmeCommand command, Controller controller) {
        int nsid = command.nsid();
        int value = command.dword(11);
        Namespace one = controller.namespace(nsid);
        if (one == null && nsid != Sqe.ALL_NAMESPACES) {
            return Reply.error(Subsystem.missing(nsid));
        }
        List<Namespace> namespaces = one == null ? controller.activeNamespaces() : List.of(one);
        if (id == Feature.RESERVATION_NOTIFICATION_MASK) {
            namespaces.forEach(namespace -> controller.events.setNoticeMask(namespace.nsid, value & NOTICE_BITS));
            return Reply.OK;
        } else if (controller.readOnly) {
            return Reply.error(Status.NAMESPACE_WRITE_PROTECTED);
        }
        setPersistent(namespaces.iterator(), (value & PERSISTENT) != 0, command, controller);
        return null;
    }

    private static void setPersistent(
            Iterator<Namespace> rest, boolean persistent, NvmeCommand command, Controller controller) {
        if (!rest.hasNext()) {
            command.finish(Reply.OK);
            return;
        }
        Volume volume = rest.next().volume;
        if (volume == null) {
            command.finish(Reply.error(Status.ANA_INACCESSIBLE));
            return;
        }
        command.queue()
                .service
                .reservationCoordinator
                .change(volume, controller.registrant, state -> state.setPersistent(persistent), result -> {
                    if (result.verdict() == Transition.Verdict.DONE) {
                        setPersistent(rest, persistent, command, controller);
                    } else {
                        command.finish(Reply.error(ReservationCommands.status(result.verdict())));
                    }
                });
    }
}
