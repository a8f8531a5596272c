package io.blockwire.wire.scsi;

import io.blockwire.wire.BigEndian;
import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.StructFields;
import java.lang.foreign.MemorySegment;

/**
 * The CDB fields of INQUIRY, and an encoder for the standard INQUIRY data (SPC-4, "INQUIRY command"). The command's
 * other replies are in {@link VpdPage}. Stateless.
 *
 * <pre>
 *  0 peripheral qualifier and device type | 2 version | 3 HISUP, response data format | 4 additional length
 *  5 capability bits (3 bytes) | 8 T10 vendor | 16 product | 32 revision | 58 version descriptors      (96 bytes)
 * </pre>
 */
public final class InquiryData {
    /** The index of PAGE CODE in the CDB. */
    public static final int PAGE_CODE_INDEX = 2;

    /** The first byte of the INQUIRY data for a direct access block device that is present. */
    public static final int BLOCK_DEVICE = 0x00;

    /** The first byte of the INQUIRY data for a LUN that has no logical unit: qualifier 011b and device type 1Fh. */
    public static final int NO_LOGICAL_UNIT = 0x7F;

    // The capability bits, with bytes 5 to 7 read as one number.
    /** TPGS 01b: the device supports implicit asymmetric logical unit access (ALUA). */
    public static final int TPGS_IMPLICIT = 0x10_00_00;

    /** 3PC: the device supports EXTENDED COPY. */
    public static final int THIRD_PARTY_COPY = 0x08_00_00;

    /** The device has more than one target port. */
    public static final int MULTIP = 0x00_10_00;

    /** The device queues commands. */
    public static final int CMDQUE = 0x00_00_02;

    // Version descriptors, each of which claims a standard but no particular revision.
    public static final int SAM_5 = 0x00A0;
    public static final int SPC_4 = 0x0460;
    public static final int SBC_3 = 0x04C0;

    private static final int EVPD_INDEX = 1;
    private static final int EVPD = 0x01;
    private static final int ALLOCATION_LENGTH_INDEX = 3;

    private static final int LENGTH = 96;
    private static final int PERIPHERAL = 0;
    private static final int VERSION = 2;
    private static final int FORMAT = 3;
    private static final int ADDITIONAL_LENGTH = 4;
    private static final int CAPABILITIES = 5;
    private static final int T10_VENDOR_IDENTIFICATION = 8;
    private static final int PRODUCT_IDENTIFICATION = 16;
    private static final int PRODUCT_REVISION_LEVEL = 32;
    private static final int VERSION_DESCRIPTORS = 58;

    private static final int VERSION_SPC_4 = 0x06;

    /** The bit that says that LUNs have the hierarchical structure that {@link Lun} encodes. */
    private static final int HISUP = 0x10;

    private static final int RESPONSE_DATA_FORMAT = 0x02;

    /** A device's vendor, product name and revision, in ASCII. They are cut or padded to 8, 16 and 4 characters. */
    public record Product(String vendor, String name, String revision) {}

    private InquiryData() {}

    /** Returns the enable vital product data (EVPD) bit, which asks for a VPD page instead of the standard data. */
    public static boolean evpd(Cdb cdb) {
        return cdb.has(EVPD_INDEX, EVPD);
    }

    public static int pageCode(Cdb cdb) {
        return cdb.byteAt(PAGE_CODE_INDEX);
    }

    /** Returns ALLOCATION LENGTH, which is two bytes wide here and one byte in other 6-byte CDBs. */
    public static long allocationLength(Cdb cdb) {
        return cdb.field(ALLOCATION_LENGTH_INDEX, Short.BYTES);
    }

    /**
     * Encodes the standard INQUIRY data of an SPC-4 device.
     *
     * @param peripheral {@link #BLOCK_DEVICE} or {@link #NO_LOGICAL_UNIT}
     * @param versionDescriptors the codes of at most eight standards that the device claims, such as {@link #SPC_4}
     */
    public static MemorySegment encode(int peripheral, int capabilities, Product product, int... versionDescriptors) {
        MemorySegment data = StructFields.zeroed(LENGTH);
        LittleEndian.put8(data, PERIPHERAL, peripheral);
        LittleEndian.put8(data, VERSION, VERSION_SPC_4);
        LittleEndian.put8(data, FORMAT, HISUP | RESPONSE_DATA_FORMAT);
        LittleEndian.put8(data, ADDITIONAL_LENGTH, LENGTH - (ADDITIONAL_LENGTH + 1));
        LittleEndian.put8(data, CAPABILITIES, capabilities >>> Short.SIZE);
        BigEndian.put16(data, CAPABILITIES + 1, capabilities);
        StructFields.putAscii(data, T10_VENDOR_IDENTIFICATION, 8, product.vendor);
        StructFields.putAscii(data, PRODUCT_IDENTIFICATION, 16, product.name);
        StructFields.putAscii(data, PRODUCT_REVISION_LEVEL, 4, product.revision);
        for (int i = 0; i < versionDescriptors.length; i++) {
            BigEndian.put16(data, VERSION_DESCRIPTORS + (long) i * Short.BYTES, versionDescriptors[i]);
        }
        return data;
    }
}
