package io.blockwire.target.nvme;

import static java.util.Objects.requireNonNull;

import io.blockwire.target.core.ReservationCoordinator;
import io.blockwire.target.reservation.ReservationState;
import io.blockwire.target.reservation.ReservationType;
import io.blockwire.target.reservation.Transition;
import io.blockwire.target.volume.Volume;
import io.blockwire.wire.LittleEndian;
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

/** Reservation Register, Acquire, Release and Report. They come on I/O queues, and run on the control plane. */
final class ReservationCommands {
    /** Their codes are 1 to 6, in this order. */
    private static final List<ReservationType> TYPES = List.of(
            ReservationType.WRITE_EXCLUSIVE,
            ReservationType.EXCLUSIVE_ACCESS,
            ReservationType.WRITE_EXCLUSIVE_REGISTRANTS_ONLY,
            ReservationType.EXCLUSIVE_ACCESS_REGISTRANTS_ONLY,
            ReservationType.WRITE_EXCLUSIVE_ALL_REGISTRANTS,
            ReservationType.EXCLUSIVE_ACCESS_ALL_REGISTRANTS);

    private static final String PREFIX = "nvme:";

    private ReservationCommands() {}

    /** What reservations know a host by: its identifier, or, since many hosts would share one of 0, its name. */
    static String registrant(UUID hostId, String hostNqn) {
        return PREFIX
                + (hostId.equals(new UUID(0, 0))
                        ? UUID.nameUUIDFromBytes(hostNqn.getBytes(StandardCharsets.UTF_8))
                        : hostId);
    }

    /** A SCSI host has no identifier, so one is made from its name. */
    private static UUID hostIdOf(String registrant) {
        return registrant.startsWith(PREFIX)
                ? UUID.fromString(registrant.substring(PREFIX.length()))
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
                            : Reply.error(Status.NAMESPACE_NOT_READY));
            return;
        }
        MemorySegment keys = StructFields.zeroed(2 * Reservation.KEY_LENGTH);
        requireNonNull(command.data()).copyTo(keys);
        Request request = new Request(
                command.opcode(),
                command.dword(10),
                LittleEndian.get64(keys, 0),
                LittleEndian.get64(keys, Reservation.KEY_LENGTH));
        boolean preempts = request.opcode == Opcode.RESERVATION_ACQUIRE && request.action() != Reservation.ACQUIRE;
        command.queue()
                .service
                .reservationCoordinator
                .changeAndNotify(
                        new ReservationCoordinator.ExportedVolume(
                                controller.subsystem.export.nqn(), command.nsid(), volume),
                        controller.registrant,
                        request::applyTo,
                        preempts && request.action() == Reservation.PREEMPT_AND_ABORT,
                        verdict -> {
                            Reply reply = new Reply(status(verdict), 0, command.length(), StructFields.zeroed(0));
                            if (preempts && verdict == Transition.Verdict.DONE) {
                                command.finishAfterBarrier(reply);
                            } else {
                                command.finish(reply);
                            }
                        });
    }

    static int status(Transition.Verdict verdict) {
        return switch (verdict) {
            case DONE -> Status.SUCCESS;
            case CONFLICT -> Status.RESERVATION_CONFLICT;
            case INVALID -> Status.INVALID_FIELD;
            case TOO_MANY_REGISTRANTS -> Status.INTERNAL_ERROR | Status.DNR;
            case NOT_SAVED -> Status.INTERNAL_ERROR;
            case GONE -> Status.NAMESPACE_NOT_READY;
        };
    }

    private record Request(int opcode, int dword, long key, long otherKey) {
        int action() {
            return dword & Reservation.ACTION;
        }

        Transition.Verdict applyTo(Transition state) {
            boolean ignoreKey = (dword & Reservation.IGNORE_KEY) != 0;
            if (opcode == Opcode.RESERVATION_REGISTER) {
                return register(state, ignoreKey);
            }
            int code = dword >>> Reservation.TYPE_SHIFT & 0xFF;
            ReservationType type = code >= 1 && code <= TYPES.size() ? TYPES.get(code - 1) : null;
            boolean acquires = opcode == Opcode.RESERVATION_ACQUIRE;
            if (ignoreKey
                    || (acquires
                            ? type == null || action() > Reservation.PREEMPT_AND_ABORT
                            : action() > Reservation.CLEAR)) {
                return Transition.Verdict.INVALID;
            } else if (!state.hasKey(key)) {
                return Transition.Verdict.CONFLICT;
            } else if (!acquires) {
                return action() == Reservation.CLEAR ? state.clear() : state.release(type);
            }
            return action() == Reservation.ACQUIRE
                    ? state.acquire(requireNonNull(type))
                    : state.preempt(otherKey, requireNonNull(type));
        }

        private Transition.Verdict register(Transition state, boolean ignoreKey) {
            int persistence = dword >>> Reservation.CPTPL_SHIFT;
            if (action() > Reservation.REPLACE || persistence == Reservation.CPTPL_RESERVED) {
                return Transition.Verdict.INVALID;
            } else if (persistence != 0) {
                state.setPersistent(persistence == Reservation.CPTPL_SET);
            }
            if (action() == Reservation.REGISTER) {
                return state.register(otherKey);
            } else if (!ignoreKey && !state.hasKey(key)) {
                return Transition.Verdict.CONFLICT;
            }
            // Linux's reservation ioctls follow SCSI, and unregister by replacing the key with 0.
            return action() == Reservation.UNREGISTER || otherKey == 0 ? state.unregister() : state.setKey(otherKey);
        }
    }

    /** As {@link ReservationCoordinator.Notifier#notifyHosts}. The subsystem is null if a reload has removed it. */
    static List<ReservationCoordinator.Selection> tell(
            @Nullable Subsystem subsystem, int nsid, Map<String, Transition.Notice> notices) {
        List<ReservationCoordinator.Selection> losers = new ArrayList<>();
        for (Controller other : subsystem == null ? List.<Controller>of() : subsystem.controllers.values()) {
            Transition.Notice notice = notices.get(other.registrant);
            if (notice == null) {
                continue;
            }
            int type = switch (notice) {
                case REGISTRATION_PREEMPTED -> 1;
                case RESERVATION_RELEASED -> 2;
                case RESERVATION_PREEMPTED -> 3;
            };
            other.events.onReservationNotice(type, nsid);
            if (notice == Transition.Notice.REGISTRATION_PREEMPTED) {
                other.ioQueues().values().forEach(queue -> losers.add(queue.select(each -> each.nsid() == nsid)));
            }
        }
        return losers;
    }

    private static Reply report(NvmeCommand command, Subsystem subsystem, ReservationState state) {
        if ((command.dword(11) & Reservation.EXTENDED) == 0) {
            return Reply.error(Status.HOST_ID_INCONSISTENT);
        }
        Map<String, Integer> cntlids = new HashMap<>();
        subsystem
                .controllers
                .values()
                .forEach(controller -> cntlids.putIfAbsent(controller.registrant, controller.cntlid));
        List<Reservation.Registrant> registrants = new ArrayList<>();
        state.keys()
                .forEach((host, key) -> registrants.add(new Reservation.Registrant(
                        cntlids.getOrDefault(host, Reservation.NO_CONTROLLER),
                        state.isHeldBy(host),
                        key,
                        hostIdOf(host))));
        int type = state.type() == null ? 0 : TYPES.indexOf(state.type()) + 1;
        return Reply.data(
                Reservation.report(state.generation(), type, state.persistent(), registrants), command.length());
    }
}
