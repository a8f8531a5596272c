package io.blockwire.fabric.soft;

import static io.blockwire.fabric.soft.DriverQuirk.CLAIMS_WINDOWS;
import static io.blockwire.fabric.soft.DriverQuirk.IWARP;
import static io.blockwire.fabric.soft.DriverQuirk.NEGATIVE_ERRNO;
import static io.blockwire.fabric.soft.DriverQuirk.NEVER_REPORTS_DRAINED;
import static io.blockwire.fabric.soft.DriverQuirk.PURGES_COMPLETIONS;
import static io.blockwire.fabric.soft.DriverQuirk.READ_NEEDS_REMOTE_WRITE;
import static io.blockwire.fabric.soft.DriverQuirk.REFUSES_POSTS_AFTER_ERROR;
import static io.blockwire.fabric.soft.DriverQuirk.REFUSES_QP_WITHOUT_ERRNO;
import static io.blockwire.fabric.soft.DriverQuirk.REFUSES_SEND_WITH_INVALIDATE;
import static io.blockwire.fabric.soft.DriverQuirk.REFUSES_WINDOWS;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.rdma.DeviceInfo;
import io.blockwire.fabric.rdma.SendQueueShape;
import io.blockwire.fabric.rdma.Sge;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The RDMA device that the in-process test provider imitates: the limits that the real device's driver reports, and the
 * driver's quirks. They come from the source of Linux 6.12 and rdma-core 44. Where firmware sets a limit, the value is
 * a typical one.
 */
@SuppressWarnings("ImmutableEnumChecker") // the set of quirks is unmodifiable
public enum DeviceProfile {
    /** A ConnectX adapter (mlx5). Its send queue is limited to 2 MiB, even where the other limits would allow more. */
    CONNECTX(new Limits(32768, 30, 30, 30, 508, 4_194_303, 16, 32767), CLAIMS_WINDOWS, PURGES_COMPLETIONS),
    /** A Broadcom NetXtreme-E adapter (bnxt_re) with send queue entries of a fixed size. */
    BROADCOM(
            new Limits(65534, 6, 6, 6, 96, 1_048_575, 126, 65534),
            CLAIMS_WINDOWS,
            REFUSES_WINDOWS,
            REFUSES_SEND_WITH_INVALIDATE,
            REFUSES_POSTS_AFTER_ERROR,
            REFUSES_QP_WITHOUT_ERRNO,
            PURGES_COMPLETIONS),
    /** An Intel E810 (irdma) in iWARP mode, which is stricter than its RoCE mode. */
    E810(new Limits(4063, 13, 13, 13, 101, 1_048_574, 127, 0), IWARP, READ_NEEDS_REMOTE_WRITE, PURGES_COMPLETIONS),
    /** A Chelsio T5 or T6 (cxgb4) whose firmware configuration has no SRQs. */
    CHELSIO(
            new Limits(8190, 4, 17, 1, 280, 65518, 32, 0),
            IWARP,
            READ_NEEDS_REMOTE_WRITE,
            REFUSES_POSTS_AFTER_ERROR,
            NEGATIVE_ERRNO),
    /** Alibaba Cloud's elastic RDMA adapter (erdma). A receive WR has only one SGE. */
    ERDMA(
            new Limits(8192, 1, 6, 1, 96, 1_048_576, 128, 0),
            IWARP,
            READ_NEEDS_REMOTE_WRITE,
            REFUSES_SEND_WITH_INVALIDATE,
            REFUSES_POSTS_AFTER_ERROR,
            NEGATIVE_ERRNO),
    /** Linux's software RoCE (rxe). */
    SOFT_ROCE(new Limits(1_048_576, 32, 32, 32, 512, 32767, 128, 1_048_576), CLAIMS_WINDOWS),
    /** Linux's software iWARP (siw), with the stricter rules of iWARP adapters where the two differ. */
    SIW(
            new Limits(32768, 6, 6, 1, 80, 3_276_800, 128, 327_680),
            IWARP,
            READ_NEEDS_REMOTE_WRITE,
            NEGATIVE_ERRNO,
            NEVER_REPORTS_DRAINED),
    /** The software device of Blockwire's own {@link IwarpProvider}. */
    BLOCKWIRE(Limits.of(IwarpProvider.DEVICE_INFO, SoftDevice.MAX_INLINE), IWARP, CLAIMS_WINDOWS);

    /** The interrupt vectors of every imitated device. They are few, so that tests can use them all. */
    public static final int COMPLETION_VECTORS = 4;

    private static final int MLX5_RING_BYTES = 2 << 20;
    private static final int MLX5_BLOCK = 64;
    private static final int MLX5_OVERHEAD = 32;
    private static final int MLX5_OVERHEAD_WITH_WINDOWS = 192;
    private static final int MLX5_INLINE_HEADER = 4;

    /** The 32-byte units (quanta) of an E810's send queue that hold no WRs. */
    private static final int IRDMA_RESERVED_QUANTA = 258;

    private final Limits limits;
    private final Set<DriverQuirk> quirks;

    /**
     * A device's limits.
     *
     * @param sges the SGE limit that the device reports, which is the smaller of those for sending and for receiving
     * @param sendSges the SGE limit that the driver enforces for a send queue
     * @param reads the most RDMA Reads in flight, in each direction
     */
    private record Limits(
            int depth, int sges, int sendSges, int readSges, int inline, int cqEntries, int reads, int srqDepth) {
        static Limits of(DeviceInfo info, int inline) {
            return new Limits(
                    info.maxQueueDepth(),
                    info.maxSges(),
                    info.maxSges(),
                    info.maxReadSges(),
                    inline,
                    info.maxCqEntries(),
                    info.maxOutboundReadDepth(),
                    info.maxSrqDepth());
        }
    }

    DeviceProfile(Limits limits, DriverQuirk... quirks) {
        this.limits = limits;
        this.quirks = Set.of(quirks);
    }

    DeviceInfo describe(String name, int node, boolean srq) {
        return new DeviceInfo(
                name,
                isIwarp(),
                has(READ_NEEDS_REMOTE_WRITE),
                node,
                limits.depth,
                limits.sges,
                limits.readSges,
                limits.cqEntries,
                limits.reads,
                limits.reads,
                srq ? limits.srqDepth : 0,
                has(CLAIMS_WINDOWS),
                COMPLETION_VECTORS);
    }

    boolean has(DriverQuirk quirk) {
        return quirks.contains(quirk);
    }

    public boolean isIwarp() {
        return has(IWARP);
    }

    /**
     * Returns the send queue dimensions that the device would grant for a request, or null if it would refuse the QP.
     */
    public @Nullable SendQueueShape grant(SendQueueShape requested, boolean windows) {
        int depth = requested.depth();
        int sges = requested.sges();
        int inline = requested.inline();
        if (depth > limits.depth || sges > limits.sendSges || inline > limits.inline) {
            return null;
        }
        return switch (this) {
            case CONNECTX -> grantAsConnectX(requested, windows ? MLX5_OVERHEAD_WITH_WINDOWS : MLX5_OVERHEAD);
            case BROADCOM -> new SendQueueShape(depth, sges, inline == 0 ? 0 : limits.inline);
            case E810 -> grantAsE810(requested);
            case CHELSIO -> new SendQueueShape(depth, sges, limits.inline);
            case SOFT_ROCE ->
                new SendQueueShape((int) powerOfTwo(depth + 1L) - 1, sges, Math.max(inline, sges * (int) Sge.SIZE));
            case SIW -> new SendQueueShape((int) powerOfTwo(depth), sges, inline);
            case ERDMA, BLOCKWIRE -> requested;
        };
    }

    /** A slot is a whole number of blocks, and whatever its overhead leaves is granted as inline data. */
    private static @Nullable SendQueueShape grantAsConnectX(SendQueueShape requested, int overhead) {
        long payload = Math.max(requested.sges() * Sge.SIZE, requested.inline() + MLX5_INLINE_HEADER);
        long slot = Memory.alignUp(overhead + payload, MLX5_BLOCK);
        long ring = powerOfTwo(slot * requested.depth());
        return ring > MLX5_RING_BYTES
                ? null
                : new SendQueueShape((int) (ring / slot), requested.sges(), (int) slot - overhead - MLX5_INLINE_HEADER);
    }

    /** A slot has 2, 4 or 8 quanta, and the ring has a power of two of them. */
    private static SendQueueShape grantAsE810(SendQueueShape requested) {
        int quanta = requested.sges() < 3 && requested.inline() < 40 ? 2 : requested.sges() < 7 ? 4 : 8;
        long ring = powerOfTwo((long) requested.depth() * quanta + IRDMA_RESERVED_QUANTA);
        return new SendQueueShape((int) (ring - IRDMA_RESERVED_QUANTA) / quanta, requested.sges(), requested.inline());
    }

    private static long powerOfTwo(long atLeast) {
        return Long.highestOneBit(atLeast * 2 - 1);
    }
}
