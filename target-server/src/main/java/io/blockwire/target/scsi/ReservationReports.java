package io.blockwire.target.scsi;

import io.blockwire.target.reservation.ReservationState;
import io.blockwire.target.reservation.Reservations;
import io.blockwire.wire.BigEndian;
import io.blockwire.wire.scsi.ScsiStatus;
import java.io.ByteArrayOutputStream;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.Arrays;

/** PERSISTENT RESERVE IN. NVMe hosts are among the registrants that it lists. */
final class ReservationReports {
    private static final int READ_KEYS = 0;
    private static final int READ_RESERVATION = 1;
    private static final int REPORT_CAPABILITIES = 2;

    private static final int HEADER = 8;
    /**
     * The length; RESERVE is handled as SPC-4 says, and persistence is possible; all six types, and what they allow.
     */
    private static final long CAPABILITIES = 0x0008_11_B0_EA01_0000L;

    private static final long PERSISTS = 1L << Integer.SIZE;
    private static final int HOLDER = 0x01;

    /** The PROTOCOL IDENTIFIER "no specific protocol", for NVMe hosts. */
    private static final byte NO_PROTOCOL = 0x0F;

    private static final int SHORTEST_ID = 24;

    private ReservationReports() {}

    static void execute(ScsiCommand command) {
        Reservations reservations = command.channel().volume().reservations();
        if (!reservations.isFresh()) {
            command.failWith(ScsiStatus.BUSY);
            command.reply();
            return;
        }
        ReservationState state = reservations.current();
        int action = command.cdb.byteAt(1);
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        out.writeBytes(new byte[HEADER]);
        if (action == READ_KEYS) {
            state.keys()
                    .values()
                    .forEach(key -> out.writeBytes(
                            ByteBuffer.allocate(Long.BYTES).putLong(key).array()));
        } else if (action == READ_RESERVATION && state.type() != null) {
            long key = state.keys().getOrDefault(state.holder(), 0L); // 0 where all registrants hold it
            out.writeBytes(ByteBuffer.allocate(16)
                    .putLong(key)
                    .put(13, typeCode(state))
                    .array());
        } else if (action > REPORT_CAPABILITIES) {
            state.keys().forEach((host, key) -> out.writeBytes(fullStatus(command, state, host, key)));
        }
        MemorySegment data = MemorySegment.ofArray(out.toByteArray());
        if (action == REPORT_CAPABILITIES) {
            BigEndian.put64(data, 0, CAPABILITIES | (isPersistenceActive(state) ? PERSISTS : 0));
        } else {
            BigEndian.put32(data, 0, state.generation());
            BigEndian.put32(data, Integer.BYTES, out.size() - HEADER);
        }
        command.reply(data);
    }

    /**
     * PTPL_A. A new volume's state is marked persistent, which is our default for NVMe hosts that register without
     * choosing. Until a host has registered, nobody has activated persistence and there is nothing to keep.
     */
    private static boolean isPersistenceActive(ReservationState state) {
        return state.persistent() && !state.lasting().equals(ReservationState.NONE);
    }

    private static byte typeCode(ReservationState state) {
        return PersistentReserve.TYPES.entrySet().stream()
                .filter(entry -> entry.getValue() == state.type())
                .findFirst()
                .orElseThrow()
                .getKey()
                .byteValue();
    }

    private static byte[] fullStatus(ScsiCommand command, ReservationState state, String host, long key) {
        Nexus asker = command.nexus();
        byte[] id = transportId(asker.service, host);
        int port = asker.service.portsOf(asker.target.export).stream()
                .filter(each -> InitiatorPort.isThrough(host, asker.service.nameOf(each)))
                .mapToInt(command.unit()::idOf)
                .findFirst()
                .orElse(0);
        ByteBuffer out = ByteBuffer.allocate(24 + id.length).putLong(key);
        if (state.isHeldBy(host)) {
            out.put(12, (byte) HOLDER).put(13, typeCode(state));
        }
        return out.putShort(18, (short) port).putInt(20, id.length).put(24, id).array();
    }

    private static byte[] transportId(ScsiService service, String registrant) {
        byte[] id = service.transportIdOf(registrant).orElseGet(() -> new byte[] {NO_PROTOCOL});
        return Arrays.copyOf(id, Math.max(SHORTEST_ID, id.length));
    }
}
