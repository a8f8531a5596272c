package io.blockwire.target.nvme;

import static java.util.Objects.requireNonNull;

import io.blockwire.target.core.ReservationCoordinator;
import io.blockwire.target.reservation.ReservationState;
import io.blockwire.target.reservation.ReservationTransition;
import io.blockwire.target.reservation.ReservationType;
import io.blockwire.target.volume.Volume;
import io.blockwire.wire.StructFields;
import io.blockwire.wire.nvme.Opcode;
import io.blockwire.wire.nvme.Reservation;
import io.blockwire.wire.nvme.Status;
import java.lang.foreign.MemorySegment;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * Executes the Reservation Register, Acquire, Release and Report commands on the volume's protocol-independent
 * reservation state (NVMe 1.4, "Reservations"). The commands arrive on I/O queues, and run on the conductor
 * (control-plane) thread. Stateless.
 */
final class ReservationCommands {
    /** The reservation types in the order of their RTYPE codes, 1 to 6. */
    private static final List<ReservationType> TYPES = List.of(
            ReservationType.WRITE_EXCLUSIVE,
            ReservationType.EXCLUSIVE_ACCESS,
            ReservationType.WRITE_EXCLUSIVE_REGISTRANTS_ONLY,
            ReservationType.EXCLUSIVE_ACCESS_REGISTRANTS_ONLY,
            ReservationType.WRITE_EXCLUSIVE_ALL_REGISTRANTS,
            ReservationType.EXCLUSIVE_ACCESS_ALL_REGISTRANTS);

    private static final String REGISTRANT_PREFIX = "nvme:";

    private ReservationCommands() {}

    /**
     * Returns the name by which reservations identify a host. The name is based on the Host Identifier. If that is
     * zero, which many hosts could have in common, the name is based on the NQN instead.
     */
    static String registrant(UUID hostId, String hostNqn) {
        return REGISTRANT_PREFIX
                + (hostId.equals(new UUID(0, 0))
                        ? UUID.nameUUIDFromBytes(hostNqn.getBytes(StandardCharsets.UTF_8))
                        : hostId);
    }

    /** Returns a registrant's Host Identifier. A SCSI host has none, so its identifier is derived from its name. */
    private static UUID hostIdOf(String registrant) {
        return registrant.startsWith(REGISTRANT_PREFIX)
                ? UUID.fromString(registrant.substring(REGISTRANT_PREFIX.length()))
                : UUID.nameUUIDFromBytes(registrant.getBytes(StandardCharsets.UTF_8));
    }

    static void execute(NvmeCommand command, Controller controller) {
        Volume volume = command.channel().volume();
        if (command.opcode() == Opcode.RESERVATION_REPORT) {
            command.finish(
                    volume.reservations().isFresh()
                            ? report(
                                    command,
                                    controller.subsystem,
                                    volume.reservations().current())
                            : CommandReply.error(Status.NAMESPACE_NOT_READY));
            return;
        }
        MemorySegment keys = StructFields.zeroed(Reservation.TWO_KEYS_LENGTH);
        requireNonNull(command.data()).copyTo(keys);
        Reservation.Request request = Reservation.Request.decode(command.sqe(), keys);
        boolean preempts = request.opcode() == Opcode.RESERVATION_ACQUIRE && request.action() != Reservation.ACQUIRE;
        command.queue()
                .service
                .reservationCoordinator
                .changeAndNotify(
                        new ReservationCoordinator.ExportedVolume(
                                controller.subsystem.export().nqn(), command.nsid(), volume),
                        controller.registrant,
                        state -> apply(request, state),
                        preempts && request.action() == Reservation.PREEMPT_AND_ABORT,
                        verdict -> {
                            CommandReply reply =
                                    new CommandReply(status(verdict), 0, command.length(), StructFields.zeroed(0));
                            if (preempts && verdict == ReservationTransition.Status.SUCCESS) {
                                command.finishAfterBarrier(reply);
                            } else {
                                command.finish(reply);
                            }
                        });
    }

    static int status(ReservationTransition.Status verdict) {
        return switch (verdict) {
            case SUCCESS -> Status.SUCCESS;
            case CONFLICT -> Status.RESERVATION_CONFLICT;
            case INVALID -> Status.INVALID_FIELD;
            case TOO_MANY_REGISTRANTS -> Status.INTERNAL_ERROR | Status.DNR;
            case NOT_SAVED -> Status.INTERNAL_ERROR;
            case UNAVAILABLE -> Status.NAMESPACE_NOT_READY;
        };
    }

    /**
     * Checks a Register, Acquire or Release command's fields and reservation key, and makes its change to the
     * reservations.
     */
    private static ReservationTransition.Status apply(Reservation.Request request, ReservationTransition state) {
        if (request.opcode() == Opcode.RESERVATION_REGISTER) {
            return register(request, state);
        }
        int action = request.action();
        int rtype = request.rtype();
        ReservationType type = rtype >= 1 && rtype <= TYPES.size() ? TYPES.get(rtype - 1) : null;
        boolean acquires = request.opcode() == Opcode.RESERVATION_ACQUIRE;
        if (request.iekey()
                || (acquires ? type == null || action > Reservation.PREEMPT_AND_ABORT : action > Reservation.CLEAR)) {
            return ReservationTransition.Status.INVALID;
        } else if (!state.hasKey(request.crkey())) {
            return ReservationTransition.Status.CONFLICT;
        } else if (!acquires) {
            return action == Reservation.CLEAR ? state.clear() : state.release(type);
        }
        return action == Reservation.ACQUIRE
                ? state.acquire(requireNonNull(type))
                : state.preempt(request.otherKey(), requireNonNull(type));
    }

    private static ReservationTransition.Status register(Reservation.Request request, ReservationTransition state) {
        int action = request.action();
        long newKey = request.otherKey();
        if (action > Reservation.REPLACE || request.cptpl() == Reservation.CPTPL_RESERVED) {
            return ReservationTransition.Status.INVALID;
        } else if (request.cptpl() != Reservation.CPTPL_NO_CHANGE) {
            state.setPersistent(request.cptpl() == Reservation.CPTPL_SET);
        }
        if (action == Reservation.REGISTER) {
            return state.register(newKey);
        } else if (!request.iekey() && !state.hasKey(request.crkey())) {
            return ReservationTransition.Status.CONFLICT;
        }
        // Linux's reservation ioctls follow SCSI, and unregister by replacing the key with 0.
        return action == Reservation.UNREGISTER || newKey == 0 ? state.unregister() : state.setKey(newKey);
    }

    /**
     * Queues a reservation notification on each controller of the affected hosts, whose names in reservations are the
     * keys of {@code notices}. Returns filters that select the outstanding commands, on this namespace, of the hosts
     * whose registration was preempted, so that Preempt and Abort can abort them. {@code subsystem} is null if a reload
     * has removed the export.
     */
    static List<ReservationCoordinator.Selection> notifyHosts(
            @Nullable Subsystem subsystem, int nsid, Map<String, ReservationTransition.Notice> notices) {
        List<ReservationCoordinator.Selection> preempted = new ArrayList<>();
        for (Controller controller : subsystem == null ? List.<Controller>of() : subsystem.controllers()) {
            ReservationTransition.Notice notice = notices.get(controller.registrant);
            if (notice == null) {
                continue;
            }
            int type = switch (notice) {
                case REGISTRATION_PREEMPTED -> Reservation.REGISTRATION_PREEMPTED;
                case RESERVATION_RELEASED -> Reservation.RESERVATION_RELEASED;
                case RESERVATION_PREEMPTED -> Reservation.RESERVATION_PREEMPTED;
            };
            controller.events.onReservationNotification(type, nsid);
            if (notice == ReservationTransition.Notice.REGISTRATION_PREEMPTED) {
                controller
                        .ioQueues()
                        .values()
                        .forEach(queue -> preempted.add(queue.selectAbortable(each -> each.nsid() == nsid)));
            }
        }
        return preempted;
    }

    /** Builds a Reservation Report. Host Identifiers on a fabric have 128 bits, so the extended format is required. */
    private static CommandReply report(NvmeCommand command, Subsystem subsystem, ReservationState state) {
        if (!Reservation.eds(command.sqe())) {
            return CommandReply.error(Status.HOST_ID_INCONSISTENT);
        }
        Map<String, Integer> cntlids = new HashMap<>();
        subsystem.controllers().forEach(controller -> cntlids.putIfAbsent(controller.registrant, controller.cntlid));
        List<Reservation.Registrant> registrants = new ArrayList<>();
        state.keys()
                .forEach((host, key) -> registrants.add(new Reservation.Registrant(
                        cntlids.getOrDefault(host, Reservation.NO_CONTROLLER),
                        state.isHeldBy(host),
                        key,
                        hostIdOf(host))));
        int type = state.type() == null ? 0 : TYPES.indexOf(state.type()) + 1;
        return CommandReply.data(
                Reservation.report(state.generation(), type, state.persistent(), registrants), command.length());
    }
}
