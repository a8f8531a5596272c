package io.blockwire.target.transport.nvme;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import org.junit.jupiter.api.Test;

/** Tests that request objects take less Java heap than the target budgets for each queue. */
class RequestHeapUsageTest {
    @Test
    void requestsTakeLessHeapThanIsSetAsideForThem() {
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        NvmeTcpRequest.inSlots(0, 1, 0);
        long before = threads.getCurrentThreadAllocatedBytes();

        NvmeTcpRequest.inSlots(0, 100, 0);

        // For comparison, NVMe/RDMA budgets 2 KiB of heap for the two requests of each 4 KiB receive buffer.
        assertThat((threads.getCurrentThreadAllocatedBytes() - before) / 100).isLessThan(900);
    }

    @Test
    void twoRdmaRequestsTakeLessHeapThanIsSetAsideForTheirReceive() {
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        NvmeRdmaRequest.Pool _ = new NvmeRdmaRequest.Pool(0, 1);
        long before = threads.getCurrentThreadAllocatedBytes();

        NvmeRdmaRequest.Pool _ = new NvmeRdmaRequest.Pool(0, 2 * 100);

        assertThat((threads.getCurrentThreadAllocatedBytes() - before) / 100).isLessThan(2048);
    }
}
