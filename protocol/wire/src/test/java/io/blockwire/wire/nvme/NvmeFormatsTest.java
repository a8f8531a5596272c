package io.blockwire.wire.nvme;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.wire.StructFields;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.HexFormat;
import java.util.List;
import java.util.UUID;
import org.junit.jupiter.api.Test;

/** Tests the NVMe formats against bytes that were written out from the specification's figures, and NQN validation. */
class NvmeFormatsTest {
    private static String hex(MemorySegment bytes) {
        return HexFormat.of().formatHex(bytes.toArray(ValueLayout.JAVA_BYTE));
    }

    /** Returns an SQE that has these bytes from command dword 10 on, and zeroes elsewhere. */
    private static MemorySegment withCdw10(String hex) {
        MemorySegment sqe = StructFields.zeroed(64);
        sqe.asSlice(40).copyFrom(MemorySegment.ofArray(HexFormat.of().parseHex(hex)));
        return sqe;
    }

    @Test
    void aReadWithAKeyedSglMatchesTheSpecification() {
        MemorySegment sqe = StructFields.zeroed(64).fill((byte) 0xEE);
        Sqe.start(sqe, 0, Opcode.READ, 0xBEEF, 3);
        Sqe.putRange(sqe, 0, 0x1_0000_0002L, 8);
        Sgl.putKeyed(sqe, Sqe.SGL, Sgl.KEYED_INVALIDATE, 0x1122_3344_5566_7788L, 0x10_0000, 0xA1B2_C3D4);
        assertThat(hex(sqe))
                .isEqualTo("0240efbe03000000" + "00".repeat(16) + "8877665544332211" + "000010" + "d4c3b2a1" + "4f"
                        + "0200000001000000" + "0700" + "00".repeat(14));
    }

    @Test
    void aCompletionHasItsStatusAboveThePhaseBit() {
        MemorySegment cqe = StructFields.zeroed(16);
        Cqe.put(cqe, 0, 0x1234, 5, 2, 0xFFFE, Status.LBA_OUT_OF_RANGE);
        assertThat(hex(cqe)).isEqualTo("3412000000000000" + "0500" + "0200" + "feff" + "0081");
    }

    @Test
    void aConnectCommandMatchesTheSpecification() {
        Connect connect = new Connect(2, 127, false, 5000, new UUID(0x0102_0304_0506_0708L, 9), 0x77, "nqn.s", "nqn.h");
        assertThat(hex(connect.sqe()))
                .startsWith("7f40000001")
                .endsWith("0000" + "0200" + "7f00" + "0400" + "88130000" + "00".repeat(12));
        assertThat(hex(connect.data().asSlice(0, 18))).isEqualTo("0102030405060708" + "0000000000000009" + "7700");
        assertThat(hex(connect.data().asSlice(256, 6))).isEqualTo("6e716e2e7300");
        assertThat(hex(connect.data().asSlice(512, 6))).isEqualTo("6e716e2e6800");
    }

    @Test
    void aLogLengthSpansTwoDwords() {
        MemorySegment sqe = LogPage.request(LogPage.DISCOVERY, 1024, 1 << 20);
        assertThat(hex(sqe.asSlice(40, 12))).isEqualTo("7000ffff" + "03000000" + "00040000");
        assertThat(LogPage.length(sqe)).isEqualTo(1 << 20);
    }

    @Test
    void theFieldsOfAdminCommandsAreReadFromTheirBits() {
        MemorySegment sqe = withCdw10("0782" + "3492" + "01000203");
        assertThat(List.of(Identify.cns(sqe), Identify.cntid(sqe), Identify.csi(sqe)))
                .containsExactly(0x07, 0x9234, 0x03);
        assertThat(List.of(AbortCommand.sqid(sqe), AbortCommand.cid(sqe))).containsExactly(0x8207, 0x9234);
        assertThat(List.of(Feature.fid(sqe), Feature.sel(sqe))).containsExactly(0x07, 2);
        assertThat(List.of(Feature.nsq(Feature.value(sqe)), Feature.ncq(Feature.value(sqe))))
                .containsExactly(0x0001, 0x0302);
        assertThat(List.of(Feature.sv(sqe), LogPage.rae(sqe), AnaLog.rgo(sqe))).containsExactly(true, true, false);
    }

    @Test
    void theNumberOfRangesIsInADifferentDwordForCopy() {
        MemorySegment sqe = withCdw10("05ffffff" + "04000000" + "09010000");
        assertThat(List.of(LbaRanges.dsmNr(sqe, 0), LbaRanges.copyNr(sqe, 0))).containsExactly(5, 9);
        assertThat(List.of(LbaRanges.dsmAd(sqe, 0), LbaRanges.isCopyFormat0(sqe, 0)))
                .containsExactly(true, false);
    }

    @Test
    void aReservationCommandIsDecodedWithItsKeys() {
        MemorySegment keys = MemorySegment.ofArray(HexFormat.of().parseHex("0a00000000000000" + "0b00000000000000"));
        assertThat(Reservation.Request.decode(withCdw10("0a0500c0"), keys))
                .isEqualTo(new Reservation.Request(0, 2, true, 5, 3, 0xA, 0xB));
    }

    @Test
    void anNqnHasAtMost223BytesOfPlainText() {
        assertThat(Nqn.isValid("nqn." + "a".repeat(219))).isTrue();
        assertThat(List.of("nqn." + "a".repeat(220), "nqn." + "é".repeat(110), "nqn.", "iqn.a", "nqn.a\nb"))
                .noneMatch(Nqn::isValid);
    }
}
