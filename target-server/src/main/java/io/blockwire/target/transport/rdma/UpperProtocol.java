package io.blockwire.target.transport.rdma;

import io.blockwire.target.config.Limits;
import io.blockwire.wire.iscsi.Iser;
import io.blockwire.wire.nvme.Sqe;
import io.blockwire.wire.text.Address;

/**
 * The protocols that the engine carries. A receive scatters into a header and pages, so that data that comes with its
 * command is aligned for direct I/O. The two have receives of different sizes, and so lanes of their own.
 */
enum UpperProtocol {
    NVME(Sqe.LENGTH, Limits.IN_CAPSULE_DATA, 2048, 0),
    ISER(Iser.HEADERS, Limits.FIRST_BURST, 1024, Limits.IMMEDIATE_PDUS);

    final int headerBytes;
    final int dataBytes;
    /** What a lane has at least. */
    final int receives;
    /** The messages that a host may send beside a full queue of commands. */
    final int extraMessages;

    UpperProtocol(int headerBytes, int dataBytes, int receives, int extraMessages) {
        this.headerBytes = headerBytes;
        this.dataBytes = dataBytes;
        this.receives = receives;
        this.extraMessages = extraMessages;
    }

    static UpperProtocol of(Address address) {
        return address.isScsi() ? ISER : NVME;
    }
}
