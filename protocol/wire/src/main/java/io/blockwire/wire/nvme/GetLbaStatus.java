package io.blockwire.wire.nvme;

import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.StructFields;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;

/**
 * The Get LBA Status command with the action Return Allocated LBAs, and its data (NVM Command Set 1.1, "Get LBA Status
 * command"). Stateless.
 *
 * <pre>
 *  data        0 NLSD | 4 CMPC | 8 descriptors
 *  descriptor  0 DSLBA | 8 NLB, zero-based | 13 status
 * </pre>
 */
public final class GetLbaStatus {
    /** The Action Type (ATYPE) that asks for the allocated blocks. */
    public static final int RETURN_ALLOCATED = 0x02;

    public static final int HEADER_LENGTH = 8;
    public static final int DESCRIPTOR_LENGTH = 16;

    /** The most blocks in one descriptor. */
    public static final long MAX_BLOCKS = 1L << Integer.SIZE;

    private static final int CMPC = 4;
    private static final int CMPC_INCOMPLETE = 1;
    private static final int CMPC_COMPLETE = 2;
    private static final int NLB = 8;
    private static final int STATUS = 13;
    private static final int STATUS_ALLOCATED = 0b010;
    private static final int ATYPE_SHIFT = 24;
    private static final int RL_MASK = 0xFFFF;

    private GetLbaStatus() {}

    /** A run of allocated blocks. */
    public record Descriptor(long lba, long blocks) {}

    /**
     * The command's data.
     *
     * @param complete whether the list has all allocated blocks of the range that was asked for
     */
    public record Reply(List<Descriptor> descriptors, boolean complete) {
        public MemorySegment encode() {
            MemorySegment data = StructFields.zeroed(HEADER_LENGTH + descriptors.size() * DESCRIPTOR_LENGTH);
            LittleEndian.put32(data, 0, descriptors.size());
            LittleEndian.put8(data, CMPC, complete ? CMPC_COMPLETE : CMPC_INCOMPLETE);
            long at = HEADER_LENGTH;
            for (Descriptor descriptor : descriptors) {
                LittleEndian.put64(data, at, descriptor.lba);
                LittleEndian.put32(data, at + NLB, (int) (descriptor.blocks - 1));
                LittleEndian.put8(data, at + STATUS, STATUS_ALLOCATED);
                at += DESCRIPTOR_LENGTH;
            }
            return data;
        }

        /** Decodes the data. If it counts more descriptors than it has room for, the result is not complete. */
        public static Reply decode(MemorySegment data) {
            long count = Integer.toUnsignedLong(LittleEndian.get32(data, 0));
            List<Descriptor> descriptors = new ArrayList<>();
            for (long at = HEADER_LENGTH;
                    descriptors.size() < count && at + DESCRIPTOR_LENGTH <= data.byteSize();
                    at += DESCRIPTOR_LENGTH) {
                descriptors.add(new Descriptor(
                        LittleEndian.get64(data, at), Integer.toUnsignedLong(LittleEndian.get32(data, at + NLB)) + 1));
            }
            return new Reply(
                    descriptors, descriptors.size() == count && LittleEndian.get8(data, CMPC) == CMPC_COMPLETE);
        }
    }

    public static long slba(MemorySegment sqe) {
        return Sqe.qword(sqe, 0, Sqe.CDW10);
    }

    /** Returns the most bytes to return. The command has a zero-based count of dwords (MNDW). */
    public static long length(MemorySegment sqe) {
        return (Integer.toUnsignedLong(Sqe.dword(sqe, 0, Sqe.CDW12)) + 1) * Integer.BYTES;
    }

    public static int actionType(MemorySegment sqe) {
        return Sqe.dword(sqe, 0, Sqe.CDW13) >>> ATYPE_SHIFT;
    }

    /** Returns the Range Length (RL) in blocks. With 0, the range ends where the namespace does. */
    public static int rangeLength(MemorySegment sqe) {
        return Sqe.dword(sqe, 0, Sqe.CDW13) & RL_MASK;
    }

    /** Builds an SQE that asks for the allocated blocks from {@code slba} on, in at most {@code length} bytes. */
    public static MemorySegment request(int nsid, long slba, int length) {
        MemorySegment sqe = StructFields.zeroed(Sqe.LENGTH);
        Sqe.start(sqe, 0, Opcode.GET_LBA_STATUS, 0, nsid);
        Sqe.putDword(sqe, 0, Sqe.CDW10, (int) slba);
        Sqe.putDword(sqe, 0, Sqe.CDW11, (int) (slba >>> Integer.SIZE));
        Sqe.putDword(sqe, 0, Sqe.CDW12, length / Integer.BYTES - 1);
        Sqe.putDword(sqe, 0, Sqe.CDW13, RETURN_ALLOCATED << ATYPE_SHIFT);
        return sqe;
    }
}
