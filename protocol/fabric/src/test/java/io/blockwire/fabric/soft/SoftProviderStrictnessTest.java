package io.blockwire.fabric.soft;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.fabric.pool.Extent;
import io.blockwire.fabric.rdma.AccessFlags;
import io.blockwire.fabric.rdma.CmEndpoint;
import io.blockwire.fabric.rdma.MemoryRegion;
import io.blockwire.fabric.rdma.ProtectionDomain;
import io.blockwire.fabric.rdma.QueuePairSpec;
import io.blockwire.fabric.rdma.RdmaDevice;
import io.blockwire.fabric.rdma.RegisteredMemory;
import io.blockwire.fabric.rdma.SendQueueShape;
import io.blockwire.fabric.rdma.WorkCompletion;
import io.blockwire.fabric.testing.RdmaPeer;
import io.blockwire.fabric.testing.RdmaPeerPair;
import io.blockwire.fabric.testing.RdmaProviderFixture;
import java.util.List;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Tests that the soft provider enforces the limits and rules of real adapters, which Soft-RoCE does not enforce. */
class SoftProviderStrictnessTest {
    @ParameterizedTest
    @CsvSource({"4,8192", "8,6553", "16,4681", "30,2978"})
    void aConnectXSendRingHolds2MiB(int sges, int deepest) {
        assertThat(DeviceProfile.CONNECTX.grant(new SendQueueShape(deepest, sges, 0), true))
                .isNotNull();
        assertThat(DeviceProfile.CONNECTX.grant(new SendQueueShape(deepest + 1, sges, 0), true))
                .isNull();
    }

    @ParameterizedTest
    @CsvSource({
        "CONNECTX,8192,32,0,'8192 x 14, inline 220'",
        "CONNECTX,4096,32,0,'4096 x 30, inline 476'",
        "CONNECTX,16384,32,0,'16384 x 6, inline 92'",
        "CONNECTX,32768,32,128,'8192 x 14, inline 220'",
        "BROADCOM,8192,32,0,8192 x 6",
        "BROADCOM,2048,1,128,'2048 x 1, inline 96'",
        "E810,8192,32,0,4063 x 13",
        "E810,2048,1,128,'4031 x 1, inline 64'",
        "CHELSIO,8192,32,0,'8190 x 4, inline 280'",
        "ERDMA,8192,32,0,8192 x 1",
        "SOFT_ROCE,8192,32,0,'16383 x 32, inline 512'",
        "SIW,8192,32,0,8192 x 6",
        "SIW,2048,1,128,'2048 x 1, inline 64'"
    })
    void qpCreationKeepsTheDepthAndGetsTheMostSgesThatFit(
            DeviceProfile profile, int depth, int sges, int inline, String granted) {
        try (RdmaPeerPair pair =
                new RdmaPeerPair(RdmaProviderFixture.soft(profile), new SendQueueShape(depth, sges, inline))) {
            assertThat(pair.server.qp.granted()).hasToString(granted);
        }
    }

    @Test
    void sendSlotsAreFreedOnlyByPollingALaterCompletion() {
        try (RdmaPeerPair pair =
                new RdmaPeerPair(RdmaProviderFixture.soft(DeviceProfile.SIW), new SendQueueShape(8, 1, 0))) {
            for (int i = 0; i < 9; i++) {
                pair.server.sends.startRdma(false, pair.client.base, pair.client.region.rkey());
                pair.server.add(0, 1);
                pair.server.sends.flush();
                pair.client.poll();
            }
            assertThat(pair.server.posts)
                    .map(RdmaPeer.Post::error)
                    .containsExactly(0, 0, 0, 0, 0, 0, 0, 0, Errno.ENOMEM);
        }
    }

    @Test
    void aBufferThatIsReusedBeforeItsCompletionSendsTheWrongBytes() {
        try (RdmaPeerPair pair =
                new RdmaPeerPair(RdmaProviderFixture.soft(DeviceProfile.SOFT_ROCE), new SendQueueShape(8, 1, 0))) {
            pair.server.sends.startRdma(false, pair.client.base, pair.client.region.rkey());
            pair.server.add(0, 1);
            pair.server.sends.flush();
            pair.server.put(0, new byte[] {42});
            pair.nextCompletion(pair.server);
            assertThat(pair.client.get(0, 1)).containsExactly(42);
        }
    }

    @Test
    void afterAnErrorUnsignalledRequestsCompleteToo() {
        try (RdmaPeerPair pair =
                new RdmaPeerPair(RdmaProviderFixture.soft(DeviceProfile.CONNECTX), new SendQueueShape(8, 1, 0))) {
            for (int i = 0; i < 3; i++) {
                pair.server.sends.startRdma(false, pair.client.base, 0);
                pair.server.add(0, 1);
            }
            pair.server.sends.flush();
            pair.server.poll();
            assertThat(pair.server.completions)
                    .map(RdmaPeer.Completion::status)
                    .containsExactly(
                            WorkCompletion.REMOTE_ACCESS_ERROR, WorkCompletion.FLUSHED, WorkCompletion.FLUSHED);
        }
    }

    @Test
    void anIwarpReadNeedsARemotelyWritableDestination() {
        try (RdmaPeerPair pair =
                new RdmaPeerPair(RdmaProviderFixture.soft(DeviceProfile.SIW), new SendQueueShape(8, 1, 0))) {
            RdmaPeer server = pair.server;
            MemoryRegion local =
                    server.closeWithPeer(server.pd.register(new Extent(server.base, 4096), AccessFlags.LOCAL_WRITE));
            server.sends.startRdma(true, pair.client.base, pair.client.region.rkey());
            server.sends.add(server.base, 512, local.lkey());
            assertThat(pair.flushAndAwait(server).status()).isEqualTo(WorkCompletion.LOCAL_PROTECTION_ERROR);
        }
    }

    @ParameterizedTest
    @CsvSource({"CONNECTX,true", "SIW,false"})
    void aSendWithoutAReceiveWaitsExceptOnIwarp(DeviceProfile profile, boolean waits) {
        try (RdmaPeerPair pair = new RdmaPeerPair(RdmaProviderFixture.soft(profile), new SendQueueShape(8, 1, 0))) {
            pair.client.sends.startSend();
            pair.client.sends.flush();
            pair.client.poll();
            pair.server.postReceive(0, 0, 16);
            assertThat(pair.nextCompletion(pair.client).status())
                    .isEqualTo(waits ? WorkCompletion.SUCCESS : WorkCompletion.RNR_RETRIES_EXCEEDED);
            assertThat(((SoftTestProvider) pair.provider).faults().receiverNotReady())
                    .isOne();
        }
    }

    private static RdmaPeerPair pairOf(DeviceProfile profile) {
        return new RdmaPeerPair(RdmaProviderFixture.soft(profile), new SendQueueShape(8, 1, 0));
    }

    @Test
    void broadcomClaimsWindowsThatCannotBeAllocated() {
        try (RdmaPeerPair pair = pairOf(DeviceProfile.BROADCOM)) {
            assertThat(pair.client.device.claimsWindows()).isTrue();
            assertThat(errnoOf(pair.client.pd::allocateWindow)).isEqualTo(Errno.EOPNOTSUPP);
        }
    }

    @ParameterizedTest
    @CsvSource({"BROADCOM,97,1,EOPNOTSUPP", "E810,102,1,EINVAL", "ERDMA,0,2,EINVAL", "CHELSIO,0,5,EINVAL"})
    void aQpBeyondTheLimitsIsRefusedWithTheDriversErrno(
            DeviceProfile profile, int inline, int receiveSges, String errno) {
        try (RdmaPeerPair pair = pairOf(profile);
                CmEndpoint endpoint = RdmaPeer.resolve(pair.manager, pair.listener.address())) {
            QueuePairSpec spec =
                    new QueuePairSpec(pair.client.pd, pair.client.cq, null, 8, receiveSges, false, _ -> {});
            assertThat(errnoOf(() -> endpoint.createQueuePair(spec, new SendQueueShape(8, 1, inline))))
                    .isEqualTo(errno.equals("EINVAL") ? Errno.EINVAL : Errno.EOPNOTSUPP);
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"BROADCOM", "CHELSIO", "ERDMA"})
    void aBrokenQpRefusesPostsAndThatIsNotTakenForARefusedOpcode(DeviceProfile profile) {
        try (RdmaPeerPair pair = pairOf(profile)) {
            pair.server.endpoint.disconnect();
            assertThat(errnoOf(() -> pair.server.postReceive(0, 0, 16))).isEqualTo(Errno.EINVAL);
            pair.server.sends.startSendWithInvalidate(7);
            pair.server.sends.flush();
            assertThat(pair.server.posts).map(RdmaPeer.Post::error).containsExactly(Errno.EINVAL);
            assertThat(pair.server.endpoint.device().remoteInvalidation().isRefused())
                    .isFalse();
        }
    }

    @Test
    void aRemovedDeviceCreatesNothingButItsObjectsCanBeClosed() {
        try (RdmaPeerPair pair = pairOf(DeviceProfile.CONNECTX)) {
            RdmaDevice device = pair.client.endpoint.device();
            ((SoftTestProvider) pair.provider)
                    .removeDevice(pair.listener.address().getAddress());
            assertThat(List.of(
                            errnoOf(device::allocatePd),
                            errnoOf(() -> device.createCq(8, 0)),
                            errnoOf(() -> pair.client.pd.createSrq(8, 1)),
                            errnoOf(() -> pair.client.pd.register(new Extent(pair.client.base, 4096), 0))))
                    .containsOnly(Errno.EIO);
        }
    }

    private static int errnoOf(ThrowingCallable verb) {
        return catchThrowableOfType(FabricException.class, verb).errno();
    }

    @Test
    void memoryIsRegisteredInPiecesSmallEnoughForSoftRoce() {
        try (SoftTestProvider provider = new SoftTestProvider(DeviceProfile.SOFT_ROCE);
                ProtectionDomain pd = provider.devices().getFirst().allocatePd();
                RegisteredMemory registration = new RegisteredMemory()) {
            Extent memory = new Extent(1L << 40, 5L << 29);
            assertThatThrownBy(() -> pd.register(memory, 0)).isInstanceOf(FabricException.class);
            registration.add(pd, memory, AccessFlags.LOCAL_WRITE);
            assertThat(registration.mrCount()).isEqualTo(3);
            long border = memory.address() + (1L << 30);
            assertThat(registration.lkey(border - 1))
                    .isEqualTo(registration.lkey(memory.address()))
                    .isNotEqualTo(registration.lkey(border));
        }
    }
}
