package io.blockwire.target.testing;

import io.blockwire.target.config.Export;
import java.nio.ByteBuffer;
import java.util.List;

/**
 * Builds a host's SRP information units (IUs) by the offsets of Linux's srp.h, independently of the code under test.
 * Stateless.
 */
public final class SrpIus {
    public static final String PORT_ID = "0x0000000000000000ba599ffffe010203";

    // The flags of a login.
    public static final int MULTI_CHANNEL = 0x01;
    public static final int IMMEDIATE = 0x80;

    // The data buffer formats of a command.
    public static final int DIRECT_IN = 0x01;
    public static final int INDIRECT_IN = 0x02;
    public static final int DIRECT_OUT = 0x10;
    public static final int INDIRECT_OUT = 0x20;
    public static final int IMMEDIATE_OUT = 0x30;

    // The task management functions.
    public static final int ABORT_TASK = 0x01;
    public static final int ABORT_TASK_SET = 0x02;
    public static final int LU_RESET = 0x08;

    private SrpIus() {}

    /** Returns the login that Linux sends for an export, with {@code id_ext=1}. */
    public static ByteBuffer login(String export, int flags) {
        return ByteBuffer.allocate(56)
                .putLong(0, 0x1122_3344_5566_7788L)
                .putShort(8, (short) 6)
                .put(10, (byte) flags)
                .putInt(12, 8260)
                .put(16, IscsiPdu.hex(PORT_ID.substring(2)))
                .putLong(32, 1)
                .putLong(40, Export.srpGuidOf(Export.NQN_PREFIX + export))
                .putShort(48, (short) 68);
    }

    /** Returns an SRP_CMD. {@code cdb} is in hex, and {@code buffer} follows it. */
    public static ByteBuffer command(int lun, String cdb, int format, byte[] buffer) {
        return ByteBuffer.allocate(48 + buffer.length)
                .put(0, (byte) 2)
                .put(5, (byte) format)
                .putShort(20, (short) lun)
                .put(32, IscsiPdu.hex(cdb))
                .put(48, buffer);
    }

    public static ByteBuffer testUnitReady() {
        return command(0, ScsiInitiator.TEST_UNIT_READY, 0, new byte[0]);
    }

    /** Returns an SRP_CMD whose data is at {@code offset}. */
    public static ByteBuffer immediate(int lun, String cdb, int offset, byte[] data) {
        return command(
                lun,
                cdb,
                IMMEDIATE_OUT,
                ByteBuffer.allocate(offset - 48 + data.length)
                        .putInt(data.length)
                        .put(offset - 48, data)
                        .array());
    }

    public static byte[] descriptor(long address, int key, int length) {
        return ByteBuffer.allocate(16)
                .putLong(address)
                .putInt(key)
                .putInt(length)
                .array();
    }

    /** Returns an SRP_CMD with an indirect buffer that holds all of its descriptors. */
    public static ByteBuffer indirect(int lun, String cdb, int format, List<byte[]> descriptors) {
        ByteBuffer buffer = ByteBuffer.allocate(20 + 16 * descriptors.size())
                .put(descriptor(0, 0, 16 * descriptors.size()))
                .putInt(descriptors.stream()
                        .mapToInt(each -> ByteBuffer.wrap(each).getInt(12))
                        .sum());
        descriptors.forEach(buffer::put);
        return command(lun, cdb, format, buffer.array()).put(format == INDIRECT_OUT ? 6 : 7, (byte) descriptors.size());
    }

    public static ByteBuffer taskManagement(int function, int lun, long tag) {
        return ByteBuffer.allocate(48)
                .put(0, (byte) 1)
                .putShort(20, (short) lun)
                .put(30, (byte) function)
                .putLong(32, tag);
    }

    /** Returns an IU that has only a type and a tag: an SRP_I_LOGOUT (3) or an SRP_CRED_RSP (0x41). */
    public static ByteBuffer bare(int type) {
        return ByteBuffer.allocate(16).put(0, (byte) type);
    }
}
