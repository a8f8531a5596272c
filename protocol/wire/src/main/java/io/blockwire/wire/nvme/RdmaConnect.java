package io.blockwire.wire.nvme;

import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.StructFields;
import java.lang.foreign.MemorySegment;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The RDMA CM private data of an NVMe/RDMA connect request, and of the target's accept or reject (NVMe-oF 1.1, the RDMA
 * transport binding). Immutable.
 *
 * @param hrqsize the size of the host's receive queue, not zero-based
 * @param hsqsize the size of the host's send queue, zero-based
 */
public record RdmaConnect(int recfmt, int qid, int hrqsize, int hsqsize, int cntlid) {
    public static final int LENGTH = 32;

    private static final int RECFMT = 0;
    private static final int QID = 2;
    private static final int HRQSIZE = 4;
    private static final int HSQSIZE = 6;
    private static final int CNTLID = 8;
    private static final int REPLY_CRQSIZE = 2;
    private static final int REJECT_STATUS = 2;
    private static final int REJECT_LENGTH = 4;

    /** The status in the private data of an RDMA CM reject, which says why the target refused the request. */
    public enum RejectStatus {
        INVALID_LENGTH(1),
        INVALID_RECFMT(2),
        INVALID_QID(3),
        INVALID_HSQSIZE(4),
        INVALID_HRQSIZE(5),
        NO_RESOURCES(6),
        INVALID_IRD(7),
        INVALID_ORD(8),
        INVALID_CNTLID(9);

        private final int status;

        RejectStatus(int status) {
            this.status = status;
        }

        public MemorySegment encode() {
            MemorySegment data = StructFields.zeroed(REJECT_LENGTH);
            LittleEndian.put16(data, REJECT_STATUS, status);
            return data;
        }

        public static Optional<RejectStatus> decode(MemorySegment data) {
            int status = data.byteSize() < REJECT_LENGTH ? 0 : LittleEndian.get16(data, REJECT_STATUS);
            return Stream.of(values()).filter(known -> known.status == status).findFirst();
        }
    }

    /**
     * Decodes a request. {@code data} must have at least {@link #LENGTH} bytes; it may have more, because RDMA CM can
     * pad private data.
     */
    public static RdmaConnect decode(MemorySegment data) {
        return new RdmaConnect(
                LittleEndian.get16(data, RECFMT),
                LittleEndian.get16(data, QID),
                LittleEndian.get16(data, HRQSIZE),
                LittleEndian.get16(data, HSQSIZE),
                LittleEndian.get16(data, CNTLID));
    }

    public MemorySegment encode() {
        MemorySegment data = StructFields.zeroed(LENGTH);
        LittleEndian.put16(data, RECFMT, recfmt);
        LittleEndian.put16(data, QID, qid);
        LittleEndian.put16(data, HRQSIZE, hrqsize);
        LittleEndian.put16(data, HSQSIZE, hsqsize);
        LittleEndian.put16(data, CNTLID, cntlid);
        return data;
    }

    /**
     * Builds the RDMA CM private data with which the target accepts a connection. {@code crqsize} is the controller's
     * receive queue size.
     */
    public static MemorySegment reply(int crqsize) {
        MemorySegment data = StructFields.zeroed(LENGTH);
        LittleEndian.put16(data, REPLY_CRQSIZE, crqsize);
        return data;
    }
}
