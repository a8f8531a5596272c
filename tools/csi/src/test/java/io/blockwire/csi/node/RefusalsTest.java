package io.blockwire.csi.node;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.wire.text.Address;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The lines are those of nvmf_log_connect_error in Linux. The lab's csi-secrets scenario covers TLS. */
class RefusalsTest {
    private static final NvmeController CONTROLLER =
            new NvmeController("nvme1", "prod.db", "nqn.host", Address.parse("nvme+rdma://192.0.2.1"), "connecting");
    private static final String DENIED =
            "nvme nvme1: Connect for subsystem nqn.2026-12.io.blockwire:prod.db is not allowed, hostnqn: nqn.host\n";
    private static final String DELETED =
            "nvme nvme1: Connect Invalid Data Parameter, subsysnqn \"nqn.2026-12.io.blockwire:prod.db\"\n";

    @Test
    void onlyTheControllersOwnLastRefusalCounts() {
        assertThat(List.of(
                        DENIED + "nvme nvme1: Failed reconnect attempt 3\n",
                        DELETED + "nvme nvme10: new ctrl: NQN \"x\"\n"))
                .allMatch(log -> Refusals.isRefusedInLog(CONTROLLER, log));
        assertThat(List.of(
                        "",
                        DENIED.replace("nvme1", "nvme11"),
                        DENIED.replace("nqn.host", "nqn.host2"),
                        DELETED + "nvme nvme1: new ctrl: NQN \"nqn.2026-12.io.blockwire:prod.db\"\n",
                        DENIED + "nvme nvme1: Connect command failed: controller is busy or not available\n"))
                .noneMatch(log -> Refusals.isRefusedInLog(CONTROLLER, log));
    }
}
