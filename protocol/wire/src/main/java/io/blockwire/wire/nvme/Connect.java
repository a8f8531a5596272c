package io.blockwire.wire.nvme;

import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.StructFields;
import java.lang.foreign.MemorySegment;
import java.util.UUID;

/**
 * The Fabrics Connect command with its 1024 bytes of data (NVMe-oF 1.1, "Connect Command and Response"). Immutable.
 *
 * @param sqsize the size of the submission queue, zero-based
 * @param flowControl false if the host asks to disable SQ flow control
 * @param katoMs the keep alive timeout, in milliseconds
 */
public record Connect(
        int qid, int sqsize, boolean flowControl, long katoMs, UUID hostId, int cntlid, String subnqn, String hostnqn) {
    public static final int DATA_LENGTH = 1024;
    /** The CNTLID with which a host asks for a new controller (the dynamic controller model). */
    public static final int DYNAMIC_CNTLID = 0xFFFF;
    /** The highest CNTLID that a controller can have. The values above it are reserved. */
    public static final int MAX_CNTLID = 0xFFEF;
    /** The ATR bit of AUTHREQ in a successful response: the host must authenticate. */
    public static final int AUTHENTICATE = 1 << 17;

    /**
     * The ASCR bit of AUTHREQ in a successful response: the host must authenticate and then set up a secure channel.
     */
    public static final int SECURE_CHANNEL = 1 << 18;

    private static final int RECFMT = 40;
    private static final int QID = 42;
    private static final int SQSIZE = 44;
    private static final int CATTR = 46;
    private static final int KATO = 48;
    private static final int CATTR_NO_FLOW_CONTROL = 1 << 2;

    private static final int HOSTID = 0;
    private static final int CNTLID = 16;
    private static final int SUBNQN = 256;
    private static final int HOSTNQN = 512;
    private static final int IATTR_IN_DATA = 1 << 16;

    /**
     * A field that a Connect Invalid Parameters response can point at. The response's dword 0 gives the field's offset
     * (IPO), and says whether the field is in the SQE or in the data (IATTR).
     */
    public enum Parameter {
        QID(Connect.QID),
        SQSIZE(Connect.SQSIZE),
        HOSTID(IATTR_IN_DATA | Connect.HOSTID),
        CNTLID(IATTR_IN_DATA | Connect.CNTLID),
        SUBNQN(IATTR_IN_DATA | Connect.SUBNQN),
        HOSTNQN(IATTR_IN_DATA | Connect.HOSTNQN);

        private final int result;

        Parameter(int result) {
            this.result = result;
        }

        public int result() {
            return result;
        }
    }

    /** Returns whether the SQE is a Connect command. */
    public static boolean matches(MemorySegment memory, long sqe) {
        return Sqe.opcode(memory, sqe) == Opcode.FABRICS && Sqe.fctype(memory, sqe) == Opcode.FCTYPE_CONNECT;
    }

    public static int recfmt(MemorySegment sqe) {
        return LittleEndian.get16(sqe, RECFMT);
    }

    public static Connect decode(MemorySegment sqe, MemorySegment data) {
        return new Connect(
                LittleEndian.get16(sqe, QID),
                LittleEndian.get16(sqe, SQSIZE),
                (LittleEndian.get8(sqe, CATTR) & CATTR_NO_FLOW_CONTROL) == 0,
                Integer.toUnsignedLong(LittleEndian.get32(sqe, KATO)),
                StructFields.uuid(data, HOSTID),
                LittleEndian.get16(data, CNTLID),
                StructFields.text(data, SUBNQN, Nqn.FIELD_LENGTH),
                StructFields.text(data, HOSTNQN, Nqn.FIELD_LENGTH));
    }

    public MemorySegment sqe() {
        MemorySegment sqe = StructFields.zeroed(Sqe.LENGTH);
        Sqe.start(sqe, 0, Opcode.FABRICS, 0, Opcode.FCTYPE_CONNECT);
        LittleEndian.put16(sqe, QID, qid);
        LittleEndian.put16(sqe, SQSIZE, sqsize);
        LittleEndian.put8(sqe, CATTR, flowControl ? 0 : CATTR_NO_FLOW_CONTROL);
        LittleEndian.put32(sqe, KATO, (int) katoMs);
        return sqe;
    }

    public MemorySegment data() {
        MemorySegment data = StructFields.zeroed(DATA_LENGTH);
        StructFields.putUuid(data, HOSTID, hostId);
        LittleEndian.put16(data, CNTLID, cntlid);
        StructFields.putText(data, SUBNQN, Nqn.FIELD_LENGTH, subnqn);
        StructFields.putText(data, HOSTNQN, Nqn.FIELD_LENGTH, hostnqn);
        return data;
    }
}
