package io.blockwire.fabric.soft;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.fabric.pool.Extent;
import io.blockwire.fabric.rdma.Access;
import io.blockwire.fabric.rdma.MemoryRegion;
import io.blockwire.fabric.rdma.ProtectionDomain;
import io.blockwire.fabric.rdma.QueueShape;
import io.blockwire.fabric.rdma.Registration;
import io.blockwire.fabric.rdma.Wc;
import io.blockwire.fabric.testing.Pair;
import io.blockwire.fabric.testing.Peer;
import io.blockwire.fabric.testing.Rig;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Tests that the soft provider enforces the limits and rules of real adapters, which Soft-RoCE does not enforce. */
class SoftProviderStrictnessTest {
    @ParameterizedTest
    @CsvSource({"4,8192", "8,6553", "16,4681", "30,2978"})
    void aConnectXSendRingHolds2MiB(int sges, int deepest) {
        assertThat(Profile.CONNECTX.grant(new QueueShape(deepest, sges, 0), true))
                .isNotNull();
        assertThat(Profile.CONNECTX.grant(new QueueShape(deepest + 1, sges, 0), true))
                .isNull();
    }

    @ParameterizedTest
    @CsvSource({
        "CONNECTX,8192,32,0,8192 x 14",
        "CONNECTX,4096,32,0,4096 x 30",
        "CONNECTX,16384,32,0,16384 x 6",
        "CONNECTX,32768,32,128,'8192 x 14, inline 128'",
        "SOFT_ROCE,8192,32,0,16383 x 32",
        "SIW,8192,32,0,8192 x 6",
        "SIW,2048,1,128,2048 x 1"
    })
    void qpCreationKeepsTheDepthAndGetsTheMostSgesThatFit(
            Profile profile, int depth, int sges, int inline, String granted) {
        try (Pair pair = new Pair(Rig.soft(profile), new QueueShape(depth, sges, inline))) {
            assertThat(pair.server.qp.granted()).hasToString(granted);
        }
    }

    @Test
    void sendSlotsAreFreedOnlyByPollingALaterCompletion() {
        try (Pair pair = new Pair(Rig.soft(Profile.SIW), new QueueShape(8, 1, 0))) {
            for (int i = 0; i < 9; i++) {
                pair.server.sends.rdma(false, pair.client.base, pair.client.region.rkey());
                pair.server.add(0, 1);
                pair.server.sends.flush();
                pair.client.poll();
            }
            assertThat(pair.server.posts).map(Peer.Post::error).containsExactly(0, 0, 0, 0, 0, 0, 0, 0, Errno.ENOMEM);
        }
    }

    @Test
    void aBufferThatIsReusedBeforeItsCompletionSendsTheWrongBytes() {
        try (Pair pair = new Pair(Rig.soft(Profile.SOFT_ROCE), new QueueShape(8, 1, 0))) {
            pair.server.sends.rdma(false, pair.client.base, pair.client.region.rkey());
            pair.server.add(0, 1);
            pair.server.sends.flush();
            pair.server.put(0, new byte[] {42});
            pair.next(pair.server);
            assertThat(pair.client.get(0, 1)).containsExactly(42);
        }
    }

    @Test
    void afterAnErrorUnsignalledRequestsCompleteToo() {
        try (Pair pair = new Pair(Rig.soft(Profile.CONNECTX), new QueueShape(8, 1, 0))) {
            for (int i = 0; i < 3; i++) {
                pair.server.sends.rdma(false, pair.client.base, 0);
                pair.server.add(0, 1);
            }
            pair.server.sends.flush();
            pair.server.poll();
            assertThat(pair.server.completions)
                    .map(Peer.Completion::status)
                    .containsExactly(Wc.REMOTE_ACCESS_ERROR, Wc.FLUSHED, Wc.FLUSHED);
        }
    }

    @Test
    void anIwarpReadNeedsARemotelyWritableDestination() {
        try (Pair pair = new Pair(Rig.soft(Profile.SIW), new QueueShape(8, 1, 0))) {
            Peer server = pair.server;
            MemoryRegion local = server.own(server.pd.register(new Extent(server.base, 4096), Access.LOCAL_WRITE));
            server.sends.rdma(true, pair.client.base, pair.client.region.rkey());
            server.sends.add(server.base, 512, local.lkey());
            assertThat(pair.complete(server).status()).isEqualTo(Wc.LOCAL_PROTECTION_ERROR);
        }
    }

    @ParameterizedTest
    @CsvSource({"CONNECTX,true", "SIW,false"})
    void aSendWithoutAReceiveWaitsExceptOnIwarp(Profile profile, boolean waits) {
        try (Pair pair = new Pair(Rig.soft(profile), new QueueShape(8, 1, 0))) {
            pair.client.sends.send();
            pair.client.sends.flush();
            pair.client.poll();
            pair.server.postReceive(0, 0, 16);
            assertThat(pair.next(pair.client).status()).isEqualTo(waits ? Wc.SUCCESS : Wc.RNR_RETRIES_EXCEEDED);
            assertThat(((SoftProvider) pair.provider).faults().receiverNotReady())
                    .isOne();
        }
    }

    @Test
    void memoryIsRegisteredInPiecesSmallEnoughForSoftRoce() {
        try (SoftProvider provider = new SoftProvider(Profile.SOFT_ROCE);
                ProtectionDomain pd = provider.devices().getFirst().allocatePd();
                Registration registration = new Registration()) {
            Extent memory = new Extent(1L << 40, 5L << 29);
            assertThatThrownBy(() -> pd.register(memory, 0)).isInstanceOf(FabricException.class);
            registration.add(pd, memory, Access.LOCAL_WRITE);
            assertThat(registration.pieces()).isEqualTo(3);
            long border = memory.address() + (1L << 30);
            assertThat(registration.lkey(border - 1))
                    .isEqualTo(registration.lkey(memory.address()))
                    .isNotEqualTo(registration.lkey(border));
        }
    }
}
