package io.blockwire.target.transport.iscsi;

import io.blockwire.target.scsi.ScsiControlPlane;
import java.util.HashSet;
import java.util.Set;

/**
 * What all iSCSI and iSER sessions of a target share: the SCSI control plane, and the session handles (TSIHs) in use.
 * The conductor (control-plane) thread owns it.
 */
public final class IscsiControlPlane {
    private static final int MAX_TSIH = 0xFFFF;

    private final ScsiControlPlane scsi;
    private final Set<Integer> tsihs = new HashSet<>();
    private int lastTsih;

    public IscsiControlPlane(ScsiControlPlane scsi) {
        this.scsi = scsi;
    }

    ScsiControlPlane scsi() {
        return scsi;
    }

    /**
     * Returns an unused target session identifying handle (TSIH). TSIHs are handed out in rotation, and one is always
     * free because there are as many TSIHs as a target can have connections.
     */
    int allocateTsih() {
        do {
            lastTsih = lastTsih % MAX_TSIH + 1;
        } while (!tsihs.add(lastTsih));
        return lastTsih;
    }

    void freeTsih(int tsih) {
        tsihs.remove(tsih);
    }
}
