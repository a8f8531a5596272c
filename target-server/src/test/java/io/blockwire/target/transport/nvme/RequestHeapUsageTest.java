package io.blockwire.target.transport.nvme;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import org.junit.jupiter.api.Test;

/** Tests that request objects take less Java heap than the target budgets for each queue. */
class RequestHeapUsageTest {
    /** A third of the pool memory of one command with its page. */
    private static final int BUDGET = (4096 + 64) / 3;

    @Test
    void requestsTakeLessHeapThanIsSetAsideForThem() {
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        NvmeTcpRequest.inSlots(0, 1, 0);
        long before = threads.getCurrentThreadAllocatedBytes();

        NvmeTcpRequest.inSlots(0, 100, 0);

        assertThat((threads.getCurrentThreadAllocatedBytes() - before) / 100).isLessThan(BUDGET);
    }

    @Test
    void rdmaRequestsTakeLessHeapThanIsSetAsideForTheirReceives() {
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        NvmeRdmaRequest.Pool _ = new NvmeRdmaRequest.Pool(0, 1);
        long before = threads.getCurrentThreadAllocatedBytes();

        NvmeRdmaRequest.Pool _ = new NvmeRdmaRequest.Pool(0, 100);

        assertThat((threads.getCurrentThreadAllocatedBytes() - before) / 100).isLessThan(BUDGET);
    }
}
