package io.blockwire.benchmarks;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.target.config.Export;
import io.blockwire.target.config.Limits;
import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.nvme.Identify;
import io.blockwire.wire.nvme.Opcode;
import io.blockwire.wire.nvme.Property;
import io.blockwire.wire.nvme.Sqe;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/**
 * The least of an NVMe controller that lets a load generator attach to the {@link SocketFloor}, whose thread owns it.
 */
final class FloorController {
    private static final int BLOCK_SHIFT = 9;
    private static final int CNTLID = 1;

    private final MemorySegment page = Arena.ofAuto().allocate(Identify.LENGTH, Long.BYTES);
    private int configuration;

    static boolean connectsAdminQueue(long sqe) {
        return Sqe.fctype(Memory.ALL, sqe) == Opcode.FCTYPE_CONNECT
                && Sqe.dword(Memory.ALL, sqe, Sqe.CDW10) >>> 16 == 0;
    }

    /** Returns the address of the data for an Identify command. */
    long identify(long sqe) {
        page.fill((byte) 0);
        switch (Identify.cns(Memory.view(sqe, Sqe.LENGTH))) {
            case Identify.CNS_CONTROLLER -> {
                LittleEndian.put8(
                        page, Identify.MDTS, Integer.numberOfTrailingZeros(Limits.MAX_TRANSFER / Memory.PAGE));
                LittleEndian.put16(page, Identify.CNTLID, CNTLID);
                LittleEndian.put32(page, Identify.VER, Property.VS_2_1);
                LittleEndian.put16(page, Identify.MAXCMD, Limits.DEFAULT_QUEUE_DEPTH);
                LittleEndian.put32(page, Identify.NN, 1);
                LittleEndian.put32(page, Identify.SGLS, Identify.SGLS_SUPPORTED | Identify.SGLS_OFFSETS);
                LittleEndian.put32(
                        page, Identify.IOCCSZ, (Sqe.LENGTH + Limits.IN_CAPSULE_DATA) / Identify.CAPSULE_UNIT);
                LittleEndian.put32(page, Identify.IORCSZ, 1);
                page.setString(Identify.SUBNQN, Export.DEFAULT_NQN);
            }
            case Identify.CNS_NAMESPACE -> {
                long blocks = (long) TcpBenchmarks.VOLUME_MIB << 20 >> BLOCK_SHIFT;
                LittleEndian.put64(page, Identify.NSZE, blocks);
                LittleEndian.put64(page, Identify.NCAP, blocks);
                LittleEndian.put8(page, Identify.LBAF + Identify.LBAF_LBADS, BLOCK_SHIFT);
            }
            case Identify.CNS_ACTIVE_NAMESPACES -> LittleEndian.put32(page, 0, 1);
            default -> {}
        }
        return page.address();
    }

    /** Executes an admin command, and returns the result for its completion. */
    long result(long sqe) {
        MemorySegment command = Memory.view(sqe, Sqe.LENGTH);
        if (Sqe.opcode(command, 0) != Opcode.FABRICS) {
            return (Limits.IO_QUEUES - 1) * 0x1_0001L; // only Number of Queues has a result that hosts need
        } else if (Sqe.fctype(command, 0) == Opcode.FCTYPE_CONNECT) {
            return CNTLID;
        } else if (Sqe.fctype(command, 0) == Opcode.FCTYPE_PROPERTY_SET) {
            configuration = Property.value(command);
            return 0;
        }
        return switch (Property.ofst(command)) {
            case Property.CAP -> Property.cap(Limits.DEFAULT_QUEUE_DEPTH, 1000);
            case Property.VS -> Property.VS_2_1;
            case Property.CC -> configuration;
            default ->
                (configuration & Property.CC_EN)
                        | ((configuration & Property.CC_SHN) == 0 ? 0 : Property.CSTS_SHST_COMPLETE);
        };
    }
}
