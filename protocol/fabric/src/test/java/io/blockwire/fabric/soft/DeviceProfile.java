package io.blockwire.fabric.soft;

import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.rdma.DeviceInfo;
import io.blockwire.fabric.rdma.SendQueueShape;
import io.blockwire.fabric.rdma.Sge;
import org.jspecify.annotations.Nullable;

/**
 * The RDMA device that the in-process test provider imitates, with the limits that the real device's driver reports.
 */
public enum DeviceProfile {
    /** A ConnectX adapter (mlx5). Its send queue is limited to 2 MiB, even where the other limits would allow more. */
    CONNECTX(32768, 30, 30, 4_194_303, 16, 508, 32767),
    /** Linux's software RoCE (rxe). */
    SOFT_ROCE(1_048_576, 32, 32, 32767, 128, 512, 1_048_576),
    /** Linux's software iWARP (siw), with the stricter rules of iWARP adapters where the two differ. */
    SIW(32768, 6, 1, 3_276_800, 128, 80, 327_680),
    /** The software device of Blockwire's own {@link IwarpProvider}. */
    BLOCKWIRE(IwarpProvider.DEVICE_INFO, SoftDevice.MAX_INLINE);

    private static final int MLX5_RING_BYTES = 2 << 20;
    private static final int MLX5_BLOCK = 64;
    private static final int MLX5_OVERHEAD = 32;
    private static final int MLX5_OVERHEAD_WITH_WINDOWS = 192;
    private static final int MLX5_INLINE_HEADER = 4;

    private final int maxDepth;
    private final int maxSges;
    private final int maxReadSges;
    private final int maxCqEntries;
    private final int maxReads;
    private final int maxInline;
    private final int maxSrqDepth;

    DeviceProfile(
            int maxDepth,
            int maxSges,
            int maxReadSges,
            int maxCqEntries,
            int maxReads,
            int maxInline,
            int maxSrqDepth) {
        this.maxDepth = maxDepth;
        this.maxSges = maxSges;
        this.maxReadSges = maxReadSges;
        this.maxCqEntries = maxCqEntries;
        this.maxReads = maxReads;
        this.maxInline = maxInline;
        this.maxSrqDepth = maxSrqDepth;
    }

    DeviceProfile(DeviceInfo info, int maxInline) {
        this(
                info.maxQueueDepth(),
                info.maxSges(),
                info.maxReadSges(),
                info.maxCqEntries(),
                info.maxOutboundReadDepth(),
                maxInline,
                info.maxSrqDepth());
    }

    DeviceInfo describe(String name, int node, boolean srq) {
        return new DeviceInfo(
                name,
                isIwarp(),
                this == SIW,
                node,
                maxDepth,
                maxSges,
                maxReadSges,
                maxCqEntries,
                maxReads,
                maxReads,
                srq ? maxSrqDepth : 0,
                this != SIW);
    }

    boolean isIwarp() {
        return this == SIW || this == BLOCKWIRE;
    }

    /**
     * Returns the send queue dimensions that the device would grant for a request, or null if it would refuse the QP.
     */
    @Nullable
    SendQueueShape grant(SendQueueShape requested, boolean windows) {
        if (requested.depth() > maxDepth || requested.sges() > maxSges || requested.inline() > maxInline) {
            return null;
        }
        return switch (this) {
            case CONNECTX -> {
                long payload = Math.max(requested.sges() * Sge.SIZE, requested.inline() + MLX5_INLINE_HEADER);
                long slot =
                        Memory.alignUp((windows ? MLX5_OVERHEAD_WITH_WINDOWS : MLX5_OVERHEAD) + payload, MLX5_BLOCK);
                long ring = powerOfTwo(slot * requested.depth());
                yield ring > MLX5_RING_BYTES
                        ? null
                        : new SendQueueShape((int) (ring / slot), requested.sges(), requested.inline());
            }
            case SOFT_ROCE ->
                new SendQueueShape((int) powerOfTwo(requested.depth() + 1L) - 1, requested.sges(), requested.inline());
            case BLOCKWIRE -> requested;
            case SIW -> new SendQueueShape((int) powerOfTwo(requested.depth()), requested.sges(), requested.inline());
        };
    }

    private static long powerOfTwo(long atLeast) {
        return Long.highestOneBit(atLeast * 2 - 1);
    }
}
