package io.blockwire.target.scsi;

import static java.util.Objects.requireNonNull;

import io.blockwire.target.core.ReservationCoordinator;
import io.blockwire.target.reservation.ReservationType;
import io.blockwire.target.reservation.Transition;
import io.blockwire.wire.BigEndian;
import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.scsi.ScsiStatus;
import io.blockwire.wire.scsi.Sense;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** PERSISTENT RESERVE OUT, and the older RESERVE and RELEASE. They run on the control plane. */
final class PersistentReserve {
    /** By their codes. */
    static final Map<Integer, ReservationType> TYPES = Map.of(
            1, ReservationType.WRITE_EXCLUSIVE,
            3, ReservationType.EXCLUSIVE_ACCESS,
            5, ReservationType.WRITE_EXCLUSIVE_REGISTRANTS_ONLY,
            6, ReservationType.EXCLUSIVE_ACCESS_REGISTRANTS_ONLY,
            7, ReservationType.WRITE_EXCLUSIVE_ALL_REGISTRANTS,
            8, ReservationType.EXCLUSIVE_ACCESS_ALL_REGISTRANTS);

    private static final int REGISTER = 0;
    private static final int RESERVE = 1;
    static final int RELEASE = 2;
    private static final int CLEAR = 3;
    private static final int PREEMPT = 4;
    private static final int PREEMPT_AND_ABORT = 5;
    private static final int REGISTER_AND_IGNORE_KEY = 6;

    private static final int LIST_LENGTH = 24;
    private static final int FLAGS = 20;
    private static final int SPECIFY_PORTS = 0x08;
    private static final int ALL_TARGET_PORTS = 0x04;
    private static final int PERSIST = 0x01;

    private record Request(int action, @Nullable ReservationType type, long key, long otherKey, int flags) {
        boolean registers() {
            return action == REGISTER || action == REGISTER_AND_IGNORE_KEY;
        }

        boolean preempts() {
            return action == PREEMPT || action == PREEMPT_AND_ABORT;
        }

        Transition.Verdict applyTo(Transition state) {
            if (registers()) {
                return register(state);
            } else if (!state.hasKey(key)) {
                return Transition.Verdict.CONFLICT;
            }
            return switch (action) {
                case RESERVE -> state.acquire(requireNonNull(type));
                case RELEASE -> state.release(type);
                case CLEAR -> state.clear();
                default -> state.preempt(otherKey, type);
            };
        }

        private Transition.Verdict register(Transition state) {
            if (action == REGISTER && (state.isRegistered() ? !state.hasKey(key) : key != 0)) {
                return Transition.Verdict.CONFLICT;
            } else if (otherKey == 0 && !state.isRegistered()) {
                return Transition.Verdict.DONE;
            }
            state.setPersistent((flags & PERSIST) != 0);
            return otherKey == 0 ? state.unregister() : state.setKey(otherKey);
        }
    }

    private PersistentReserve() {}

    static void execute(ScsiCommand command) {
        MemorySegment list = command.parameters();
        int flags = list.byteSize() < LIST_LENGTH ? 0 : LittleEndian.get8(list, FLAGS);
        if (list.byteSize() != LIST_LENGTH) {
            command.replyError(
                    (flags & SPECIFY_PORTS) == 0
                            ? Sense.PARAMETER_LIST_LENGTH_ERROR
                            : Sense.INVALID_FIELD_IN_PARAMETER_LIST);
            return;
        }
        Request request = new Request(
                command.cdb.byteAt(1),
                TYPES.get(command.cdb.byteAt(2)),
                BigEndian.get64(list, 0),
                BigEndian.get64(list, Long.BYTES),
                flags);
        if ((flags & SPECIFY_PORTS) != 0 || (request.registers() && (flags & ALL_TARGET_PORTS) != 0)) {
            command.replyError(Sense.INVALID_FIELD_IN_PARAMETER_LIST);
        } else if (request.action == RESERVE && request.type == null) {
            command.replyInvalidField(2);
        } else {
            Nexus nexus = command.nexus();
            nexus.service.reservationCoordinator.changeAndNotify(
                    new ReservationCoordinator.ExportedVolume(
                            nexus.target.export.nqn(),
                            command.lun + 1,
                            command.channel().volume()),
                    nexus.registrant,
                    request::applyTo,
                    request.action == PREEMPT_AND_ABORT,
                    verdict -> finish(command, request, verdict));
        }
    }

    static void reserveOrRelease(ScsiCommand command) {
        boolean reserves = command.kind == CommandKind.RESERVE;
        if (reserves) {
            command.nexus().reserved.add(command.channel().volume());
        }
        command.nexus()
                .service
                .reservationCoordinator
                .change(
                        command.channel().volume(),
                        command.nexus().registrant,
                        reserves ? Transition::reserveAll : Transition::releaseAll,
                        result -> reply(command, result.verdict(), Sense.NONE));
    }

    /** A preempt completes only once the writes from before it have ended. */
    private static void finish(ScsiCommand command, Request request, Transition.Verdict verdict) {
        if (request.preempts() && verdict == Transition.Verdict.DONE) {
            CompletableFuture<?> _ = command.channel().volume().barrier().thenRun(command::reply);
            return;
        }
        reply(
                command,
                verdict,
                request.action == RELEASE
                        ? Sense.INVALID_RELEASE
                        : request.type == null ? Sense.INVALID_FIELD_IN_CDB : Sense.INVALID_FIELD_IN_PARAMETER_LIST);
    }

    private static void reply(ScsiCommand command, Transition.Verdict verdict, int ifInvalid) {
        switch (verdict) {
            case DONE -> {}
            case CONFLICT -> command.failWith(ScsiStatus.RESERVATION_CONFLICT);
            case INVALID -> command.fail(ifInvalid);
            case TOO_MANY_REGISTRANTS -> command.fail(Sense.INSUFFICIENT_REGISTRATION_RESOURCES);
            case NOT_SAVED -> command.fail(Sense.INTERNAL_TARGET_FAILURE);
            case GONE -> command.fail(Sense.BECOMING_READY);
        }
        command.reply();
    }

    /** As {@link ReservationCoordinator.Notifier#notifyHosts}. The target is null if the export is on no SCSI listener. */
    static List<ReservationCoordinator.Selection> tell(
            @Nullable ScsiTarget target, int lun, Map<String, Transition.Notice> notices) {
        List<ReservationCoordinator.Selection> losers = new ArrayList<>();
        notices.forEach((registrant, notice) -> {
            Nexus nexus = target == null ? null : target.nexuses.get(registrant);
            if (nexus == null) {
                return;
            }
            nexus.attentions.raise(
                    lun,
                    switch (notice) {
                        case REGISTRATION_PREEMPTED -> Sense.REGISTRATIONS_PREEMPTED;
                        case RESERVATION_RELEASED -> Sense.RESERVATIONS_RELEASED;
                        case RESERVATION_PREEMPTED -> Sense.RESERVATIONS_PREEMPTED;
                    });
            if (notice == Transition.Notice.REGISTRATION_PREEMPTED) {
                losers.add(nexus.select(lun));
            }
        });
        return losers;
    }
}
