package io.blockwire.initiator.core;

import io.blockwire.fabric.FabricException;
import io.blockwire.wire.nvme.Status;

/** The failure of an admin or Fabrics command, or of authentication, with its NVMe status. */
final class NvmeException extends FabricException {
    private final int status;

    NvmeException(String what, int status) {
        super(what + ": " + Status.describe(status));
        this.status = status;
    }

    int status() {
        return status;
    }
}
