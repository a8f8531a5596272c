package io.blockwire.fabric.soft;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.rdma.SendQueueShape;
import io.blockwire.fabric.testing.RdmaPeerPair;
import io.blockwire.fabric.testing.RdmaProviderFixture;
import org.junit.jupiter.api.Test;

/** Tests that a CQ, which outlives its QPs, does not keep them and their connections on the heap. */
class SoftCompletionQueueTest {
    @Test
    void aPolledEntryRefersToNoQp() {
        try (RdmaPeerPair pair = new RdmaPeerPair(RdmaProviderFixture.iwarp(), new SendQueueShape(8, 1, 0))) {
            pair.server.sends.startRdma(false, pair.client.base, pair.client.region.rkey());
            pair.server.add(0, 1);

            assertThat(pair.flushAndAwait(pair.server).status()).isZero();

            assertThat(((SoftCompletionQueue) pair.server.cq).sendersHeld()).isZero();
        }
    }
}
