package io.blockwire.wire.nvme;

import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.StructFields;
import java.lang.foreign.MemorySegment;

/** The encoder for the Firmware Slot Information log page (NVMe 1.4, "Firmware Slot Information"). Stateless. */
public final class FirmwareSlotLog {
    private static final int LENGTH = 512;
    private static final int AFI = 0;
    private static final int FRS1 = 8;
    private static final int AFI_SLOT_1_ACTIVE = 1;

    private FirmwareSlotLog() {}

    /** Builds the page of a controller whose only firmware slot is active and holds {@code revision}. */
    public static MemorySegment encode(String revision) {
        MemorySegment page = StructFields.zeroed(LENGTH);
        LittleEndian.put8(page, AFI, AFI_SLOT_1_ACTIVE);
        StructFields.putAscii(page, FRS1, Identify.FR_LENGTH, revision);
        return page;
    }
}
