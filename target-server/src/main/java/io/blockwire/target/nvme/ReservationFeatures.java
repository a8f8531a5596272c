package io.blockwire.target.nvme;

import io.blockwire.target.reservation.ReservationTransition;
import io.blockwire.target.volume.Volume;
import io.blockwire.wire.nvme.Feature;
import io.blockwire.wire.nvme.Sqe;
import io.blockwire.wire.nvme.Status;
import java.util.Iterator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The two per-namespace features of reservations (NVMe 1.4, "Reservation Notification Mask" and "Reservation
 * Persistence"). It is stateless, and runs on the conductor (control-plane) thread.
 */
final class ReservationFeatures {
    private ReservationFeatures() {}

    static CommandReply get(int fid, int nsid, Controller controller) {
        Namespace namespace = controller.namespace(nsid);
        if (namespace == null) {
            return CommandReply.error(
                    nsid == Sqe.ALL_NAMESPACES ? Status.INVALID_FIELD : Subsystem.statusForUnknownNsid(nsid));
        } else if (fid == Feature.RESERVATION_NOTIFICATION_MASK) {
            return CommandReply.value(controller.events.notificationMask(nsid));
        } else if (namespace.volume == null) {
            return CommandReply.error(Status.ANA_INACCESSIBLE);
        }
        return CommandReply.value(namespace.volume.reservations().current().persistent() ? Feature.PTPL : 0);
    }

    /**
     * Sets a feature of one namespace, or of all, and returns the reply. Returns null for Reservation Persistence,
     * whose command is finished once the change has been saved.
     */
    static @Nullable CommandReply set(int fid, NvmeCommand command, Controller controller) {
        int nsid = command.nsid();
        int value = Feature.value(command.sqe());
        Namespace named = controller.namespace(nsid);
        if (named == null && nsid != Sqe.ALL_NAMESPACES) {
            return CommandReply.error(Subsystem.statusForUnknownNsid(nsid));
        }
        List<Namespace> namespaces = named == null ? controller.activeNamespaces() : List.of(named);
        if (fid == Feature.RESERVATION_NOTIFICATION_MASK) {
            namespaces.forEach(namespace ->
                    controller.events.setNotificationMask(namespace.nsid, value & Feature.NOTIFICATION_MASK_BITS));
            return CommandReply.OK;
        } else if (controller.isReadOnly()) {
            return CommandReply.error(Status.NAMESPACE_WRITE_PROTECTED);
        }
        setPersistent(namespaces.iterator(), (value & Feature.PTPL) != 0, command, controller);
        return null;
    }

    /**
     * Sets Reservation Persistence on one namespace at a time, and finishes the command after the last namespace or the
     * first failure.
     */
    private static void setPersistent(
            Iterator<Namespace> remaining, boolean persistent, NvmeCommand command, Controller controller) {
        if (!remaining.hasNext()) {
            command.finish(CommandReply.OK);
            return;
        }
        Volume volume = remaining.next().volume;
        if (volume == null) {
            command.finish(CommandReply.error(Status.ANA_INACCESSIBLE));
            return;
        }
        command.queue()
                .service
                .reservationCoordinator
                .change(volume, controller.registrant, state -> state.setPersistent(persistent), result -> {
                    if (result.status() == ReservationTransition.Status.SUCCESS) {
                        setPersistent(remaining, persistent, command, controller);
                    } else {
                        command.finish(CommandReply.error(ReservationCommands.status(result.status())));
                    }
                });
    }
}
