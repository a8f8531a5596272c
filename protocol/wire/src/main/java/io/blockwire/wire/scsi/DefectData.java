package io.blockwire.wire.scsi;

import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.StructFields;
import java.lang.foreign.MemorySegment;

/**
 * An encoder for the parameter data of READ DEFECT DATA (10) and (12), for a device without defects (SBC-3). Stateless.
 */
public final class DefectData {
    // The index of the CDB byte that holds REQ_PLIST, REQ_GLIST and DEFECT LIST FORMAT.
    private static final int REQUEST_INDEX_10 = 2;
    private static final int REQUEST_INDEX_12 = 1;

    /**
     * The offset of the reply's header byte that holds PLISTV, GLISTV and DEFECT LIST FORMAT, in the same bits as the
     * CDB's request.
     */
    private static final int LISTS_AND_FORMAT = 1;

    private static final int HEADER_LENGTH_10 = 4;
    private static final int HEADER_LENGTH_12 = 8;

    private DefectData() {}

    /** Encodes a header which says that the requested defect lists are valid, in the requested format, and empty. */
    public static MemorySegment encodeEmpty(Cdb cdb) {
        boolean is10 = cdb.length() == 10;
        MemorySegment data = StructFields.zeroed(is10 ? HEADER_LENGTH_10 : HEADER_LENGTH_12);
        LittleEndian.put8(data, LISTS_AND_FORMAT, cdb.byteAt(is10 ? REQUEST_INDEX_10 : REQUEST_INDEX_12));
        return data;
    }
}
