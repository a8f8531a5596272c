package io.blockwire.target.scsi;

import static java.util.Objects.requireNonNull;

import io.blockwire.target.core.ReservationCoordinator;
import io.blockwire.target.reservation.ReservationTransition;
import io.blockwire.target.reservation.ReservationType;
import io.blockwire.target.volume.Volume;
import io.blockwire.wire.scsi.PersistentReserveOut;
import io.blockwire.wire.scsi.ScsiStatus;
import io.blockwire.wire.scsi.Sense;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Executes the commands that change reservations: PERSISTENT RESERVE OUT (SPC-4), and the older RESERVE and RELEASE
 * (SPC-2). {@link ReservationTransition} has the rules, which NVMe shares. Stateless; it runs on the conductor
 * (control-plane) thread.
 */
final class ReservationChanges {
    /** The reservation types, by their codes in a CDB. */
    static final Map<Integer, ReservationType> TYPES = Map.of(
            PersistentReserveOut.WRITE_EXCLUSIVE, ReservationType.WRITE_EXCLUSIVE,
            PersistentReserveOut.EXCLUSIVE_ACCESS, ReservationType.EXCLUSIVE_ACCESS,
            PersistentReserveOut.WRITE_EXCLUSIVE_REGISTRANTS_ONLY, ReservationType.WRITE_EXCLUSIVE_REGISTRANTS_ONLY,
            PersistentReserveOut.EXCLUSIVE_ACCESS_REGISTRANTS_ONLY, ReservationType.EXCLUSIVE_ACCESS_REGISTRANTS_ONLY,
            PersistentReserveOut.WRITE_EXCLUSIVE_ALL_REGISTRANTS, ReservationType.WRITE_EXCLUSIVE_ALL_REGISTRANTS,
            PersistentReserveOut.EXCLUSIVE_ACCESS_ALL_REGISTRANTS, ReservationType.EXCLUSIVE_ACCESS_ALL_REGISTRANTS);

    /**
     * A decoded PERSISTENT RESERVE OUT.
     *
     * @param type null if the CDB has no valid scope and type
     * @param actionKey the service action reservation key: the key to register, or the key to preempt
     */
    private record Request(int action, @Nullable ReservationType type, long key, long actionKey, int flags) {
        boolean registers() {
            return action == PersistentReserveOut.REGISTER
                    || action == PersistentReserveOut.REGISTER_AND_IGNORE_EXISTING_KEY;
        }

        boolean preempts() {
            return action == PersistentReserveOut.PREEMPT || action == PersistentReserveOut.PREEMPT_AND_ABORT;
        }

        boolean has(int flag) {
            return (flags & flag) != 0;
        }

        ReservationTransition.Status applyTo(ReservationTransition state) {
            if (registers()) {
                return register(state);
            } else if (!state.hasKey(key)) {
                return ReservationTransition.Status.CONFLICT;
            }
            return switch (action) {
                case PersistentReserveOut.RESERVE -> state.acquire(requireNonNull(type));
                case PersistentReserveOut.RELEASE -> state.release(type);
                case PersistentReserveOut.CLEAR -> state.clear();
                default -> state.preempt(actionKey, type);
            };
        }

        private ReservationTransition.Status register(ReservationTransition state) {
            if (action == PersistentReserveOut.REGISTER && (state.isRegistered() ? !state.hasKey(key) : key != 0)) {
                return ReservationTransition.Status.CONFLICT;
            } else if (actionKey == 0 && !state.isRegistered()) {
                return ReservationTransition.Status.SUCCESS;
            }
            state.setPersistent(has(PersistentReserveOut.APTPL));
            return actionKey == 0 ? state.unregister() : state.setKey(actionKey);
        }

        /** Returns the sense code to report if {@link ReservationTransition} finds this request invalid. */
        int senseIfInvalid() {
            if (action == PersistentReserveOut.RELEASE) {
                return Sense.INVALID_RELEASE;
            }
            return type == null ? Sense.INVALID_FIELD_IN_CDB : Sense.INVALID_FIELD_IN_PARAMETER_LIST;
        }
    }

    private ReservationChanges() {}

    /** Executes a PERSISTENT RESERVE OUT. The SPEC_I_PT and ALL_TG_PT flags are not supported. */
    static void persistentReserveOut(ScsiCommand command) {
        MemorySegment list = command.parameterList();
        int flags = list.byteSize() < PersistentReserveOut.LIST_LENGTH ? 0 : PersistentReserveOut.flags(list);
        if ((flags & PersistentReserveOut.SPEC_I_PT) != 0) {
            command.replyError(Sense.INVALID_FIELD_IN_PARAMETER_LIST);
            return;
        } else if (list.byteSize() != PersistentReserveOut.LIST_LENGTH) {
            command.replyError(Sense.PARAMETER_LIST_LENGTH_ERROR);
            return;
        }
        Request request = new Request(
                command.cdb().serviceAction(),
                TYPES.get(PersistentReserveOut.scopeAndType(command.cdb())),
                PersistentReserveOut.reservationKey(list),
                PersistentReserveOut.serviceActionKey(list),
                flags);
        if (request.registers() && request.has(PersistentReserveOut.ALL_TG_PT)) {
            command.replyError(Sense.INVALID_FIELD_IN_PARAMETER_LIST);
        } else if (request.action == PersistentReserveOut.RESERVE && request.type == null) {
            command.replyInvalidField(PersistentReserveOut.SCOPE_AND_TYPE_INDEX);
        } else {
            Nexus nexus = command.nexus();
            ReservationCoordinator coordinator = nexus.service().reservationCoordinator();
            coordinator.changeAndNotify(
                    new ReservationCoordinator.ExportedVolume(
                            nexus.target().export().nqn(),
                            LogicalUnit.volumeNumberOf(command.lun()),
                            command.channel().volume()),
                    nexus.registrant(),
                    request::applyTo,
                    request.action == PersistentReserveOut.PREEMPT_AND_ABORT,
                    verdict -> finish(command, request, verdict));
        }
    }

    /** Replies to a PERSISTENT RESERVE OUT. A successful preempt first waits for the I/O that began before it. */
    private static void finish(ScsiCommand command, Request request, ReservationTransition.Status verdict) {
        if (request.preempts() && verdict == ReservationTransition.Status.SUCCESS) {
            CompletableFuture<?> _ = command.channel().volume().barrier().thenRun(command::reply);
        } else {
            reply(command, verdict, request.senseIfInvalid());
        }
    }

    static void reserveOrRelease(ScsiCommand command) {
        Nexus nexus = command.nexus();
        Volume volume = command.channel().volume();
        boolean reserves = command.type() == CommandType.RESERVE;
        if (reserves) {
            nexus.recordReserve(volume);
        }
        ReservationCoordinator coordinator = nexus.service().reservationCoordinator();
        coordinator.change(
                volume,
                nexus.registrant(),
                reserves ? ReservationTransition::legacyReserve : ReservationTransition::legacyRelease,
                result -> reply(command, result.status(), Sense.NONE));
    }

    private static void reply(ScsiCommand command, ReservationTransition.Status verdict, int senseIfInvalid) {
        switch (verdict) {
            case SUCCESS -> {}
            case CONFLICT -> command.failWithStatus(ScsiStatus.RESERVATION_CONFLICT);
            case INVALID -> command.fail(senseIfInvalid);
            case TOO_MANY_REGISTRANTS -> command.fail(Sense.INSUFFICIENT_REGISTRATION_RESOURCES);
            case NOT_SAVED -> command.fail(Sense.INTERNAL_TARGET_FAILURE);
            case UNAVAILABLE -> command.fail(Sense.BECOMING_READY);
        }
        command.reply();
    }

    /**
     * Raises a unit attention for each logged-in SCSI host that a change of reservations affects. Returns filters that
     * select the outstanding commands, on this LUN, of the hosts whose registration was preempted, so that PREEMPT AND
     * ABORT can abort them.
     *
     * @param target null if the export is on no SCSI listener
     * @param notices what each affected host must be told, by the host's name in reservations
     */
    static List<ReservationCoordinator.Selection> notifyHosts(
            @Nullable ScsiTarget target, int lun, Map<String, ReservationTransition.Notice> notices) {
        List<ReservationCoordinator.Selection> preempted = new ArrayList<>();
        notices.forEach((registrant, notice) -> {
            Nexus nexus = target == null ? null : target.nexusOf(registrant);
            if (nexus == null) {
                return;
            }
            int code = switch (notice) {
                case REGISTRATION_PREEMPTED -> Sense.REGISTRATIONS_PREEMPTED;
                case RESERVATION_RELEASED -> Sense.RESERVATIONS_RELEASED;
                case RESERVATION_PREEMPTED -> Sense.RESERVATIONS_PREEMPTED;
            };
            nexus.attentions().raise(lun, code);
            if (notice == ReservationTransition.Notice.REGISTRATION_PREEMPTED) {
                nexus.selectCommands(lun).forEach(preempted::add);
            }
        });
        return preempted;
    }
}
