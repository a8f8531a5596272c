package io.blockwire.target.scsi;

import io.blockwire.target.reservation.ReservationState;
import io.blockwire.target.reservation.Reservations;
import io.blockwire.wire.scsi.PersistentReserveIn;
import io.blockwire.wire.scsi.ScsiStatus;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;

/**
 * Executes PERSISTENT RESERVE IN (SPC-4). The registrants that it lists include the volume's NVMe hosts. Stateless; it
 * runs on the conductor (control-plane) thread.
 */
final class ReservationReports {
    private static final int CAPABILITIES = PersistentReserveIn.CRH
            | PersistentReserveIn.PTPL_C
            | PersistentReserveIn.ALLOW_COMMANDS_THROUGH_WRITE_EXCLUSIVE;

    private ReservationReports() {}

    /** Replies with the requested report, or with BUSY while another gateway may have changed the reservations. */
    static void execute(ScsiCommand command) {
        Reservations reservations = command.channel().volume().reservations();
        if (!reservations.isFresh()) {
            command.failWithStatus(ScsiStatus.BUSY);
            command.reply();
            return;
        }
        ReservationState state = reservations.current();
        MemorySegment data = switch (command.cdb().serviceAction()) {
            case PersistentReserveIn.READ_KEYS ->
                PersistentReserveIn.encodeKeys(state.generation(), state.keys().values());
            case PersistentReserveIn.READ_RESERVATION -> reservation(state);
            case PersistentReserveIn.REPORT_CAPABILITIES -> capabilities(state);
            case PersistentReserveIn.READ_FULL_STATUS -> fullStatus(command, state);
            default -> throw new IllegalStateException("CommandTable has accepted an unknown service action");
        };
        command.reply(data);
    }

    private static MemorySegment reservation(ReservationState state) {
        if (state.type() == null) {
            return PersistentReserveIn.encodeNoReservation(state.generation());
        }
        long key = state.keys().getOrDefault(state.holder(), 0L); // 0 if all registrants hold the reservation
        return PersistentReserveIn.encodeReservation(state.generation(), key, typeCode(state));
    }

    private static MemorySegment capabilities(ReservationState state) {
        int flags = CAPABILITIES | (isPersistenceActive(state) ? PersistentReserveIn.PTPL_A : 0);
        return PersistentReserveIn.encodeCapabilities(flags, ReservationChanges.TYPES.keySet());
    }

    /**
     * Returns the value of PTPL_A (persist through power loss activated). A new volume's state is already marked
     * persistent, as the default for NVMe hosts that register without choosing. But no host has activated persistence
     * in that initial state, and there is nothing to keep, so PTPL_A is false for it.
     */
    private static boolean isPersistenceActive(ReservationState state) {
        return state.persistent() && !state.withoutLegacyHolder().equals(ReservationState.NONE);
    }

    private static int typeCode(ReservationState state) {
        return ReservationChanges.TYPES.entrySet().stream()
                .filter(entry -> entry.getValue() == state.type())
                .findFirst()
                .orElseThrow()
                .getKey();
    }

    private static MemorySegment fullStatus(ScsiCommand command, ReservationState state) {
        List<PersistentReserveIn.Registrant> registrants = new ArrayList<>();
        state.keys()
                .forEach((registrant, key) -> registrants.add(new PersistentReserveIn.Registrant(
                        key,
                        state.isHeldBy(registrant) ? typeCode(state) : 0,
                        relativePortId(command, registrant),
                        transportId(command.nexus().service(), registrant))));
        return PersistentReserveIn.encodeFullStatus(state.generation(), registrants);
    }

    /**
     * Returns the relative id of the target port through which a host registered. Returns 0 if that port is not one of
     * the export's SCSI ports on this server.
     */
    private static int relativePortId(ScsiCommand command, String registrant) {
        ScsiControlPlane service = command.nexus().service();
        return command.nexus().exportPorts().stream()
                .filter(port -> InitiatorPort.hasTargetPort(registrant, service.registrantPortName(port)))
                .mapToInt(command.unit()::relativePortId)
                .findFirst()
                .orElse(0);
    }

    /** Returns a registrant's TransportID. An NVMe host gets a TransportID that names no protocol and no port. */
    private static MemorySegment transportId(ScsiControlPlane service, String registrant) {
        return MemorySegment.ofArray(service.transportIdOf(registrant)
                .orElseGet(() -> new byte[] {PersistentReserveIn.NO_SPECIFIC_PROTOCOL}));
    }
}
