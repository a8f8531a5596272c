package io.blockwire.fabric.rdma;

import io.blockwire.wire.text.InputException;

/**
 * The network settings of a connection manager's connections. Immutable.
 *
 * <p>Both are unset by default, as in Linux's NVMe host and in SPDK. The kernel then applies the ToS that the
 * administrator chose for the port ({@code default_roce_tos}), which any value given here overrides. On InfiniBand and
 * RoCE the connecting side's settings apply to both directions. On iWARP each side sets its own ToS, and TCP
 * retransmits.
 *
 * @param tos the IP type of service: the DSCP times four, plus the ECN bits
 * @param ackTimeout how long an adapter waits for an ACK before it retransmits, as the exponent n of 4.096 us * 2^n
 */
public record PathSettings(int tos, int ackTimeout) {
    /** The value that leaves a setting to the kernel. */
    public static final int UNSET = -1;

    public static final PathSettings DEFAULT = new PathSettings(UNSET, UNSET);

    public PathSettings {
        if (tos != UNSET) {
            checkTos(tos);
        }
        if (ackTimeout != UNSET) {
            checkAckTimeout(ackTimeout);
        }
    }

    /** Returns these settings with a ToS. Throws if it is out of range. */
    public PathSettings withTos(int newTos) {
        checkTos(newTos);
        return new PathSettings(newTos, ackTimeout);
    }

    /** Returns these settings with an ACK timeout. Throws if it is out of range. */
    public PathSettings withAckTimeout(int exponent) {
        checkAckTimeout(exponent);
        return new PathSettings(tos, exponent);
    }

    private static void checkTos(int tos) {
        InputException.checkRange("the RDMA type of service", tos, 0, 255);
    }

    /** The exponent has five bits. 0 would mean that the adapter never retransmits. */
    private static void checkAckTimeout(int exponent) {
        InputException.checkRange("the RDMA ACK timeout exponent", exponent, 1, 31);
    }
}
