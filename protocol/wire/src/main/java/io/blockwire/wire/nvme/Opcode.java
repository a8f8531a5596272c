package io.blockwire.wire.nvme;

/**
 * NVMe opcodes and Fabrics command types (NVMe 1.4, "Admin Command Set" and "NVM Command Set"; NVMe-oF 1.1,
 * "Commands"). Copy comes from NVMe 2.0. The two low bits of an opcode give the direction of the data transfer.
 * Constants only.
 */
public final class Opcode {
    // I/O commands
    public static final int FLUSH = 0x00;
    public static final int WRITE = 0x01;
    public static final int READ = 0x02;
    public static final int COMPARE = 0x05;
    public static final int WRITE_ZEROES = 0x08;
    public static final int DATASET_MANAGEMENT = 0x09;
    public static final int RESERVATION_REGISTER = 0x0D;
    public static final int RESERVATION_REPORT = 0x0E;
    public static final int RESERVATION_ACQUIRE = 0x11;
    public static final int RESERVATION_RELEASE = 0x15;
    public static final int COPY = 0x19;

    // Admin commands
    public static final int GET_LOG_PAGE = 0x02;
    public static final int IDENTIFY = 0x06;
    public static final int ABORT = 0x08;
    public static final int SET_FEATURES = 0x09;
    public static final int GET_FEATURES = 0x0A;
    public static final int ASYNC_EVENT_REQUEST = 0x0C;
    public static final int KEEP_ALIVE = 0x18;
    public static final int GET_LBA_STATUS = 0x86;

    /** The opcode of every Fabrics command, on admin and I/O queues alike. The FCTYPE field selects the command. */
    public static final int FABRICS = 0x7F;

    public static final int FCTYPE_PROPERTY_SET = 0x00;
    public static final int FCTYPE_CONNECT = 0x01;
    public static final int FCTYPE_PROPERTY_GET = 0x04;
    public static final int FCTYPE_AUTH_SEND = 0x05;
    public static final int FCTYPE_AUTH_RECEIVE = 0x06;

    public static final int DIRECTION_MASK = 0x3;
    public static final int DIRECTION_TO_CONTROLLER = 0x1;
    public static final int DIRECTION_TO_HOST = 0x2;

    private Opcode() {}
}
