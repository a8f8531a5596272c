package io.blockwire.csi.controller;

import io.blockwire.csi.model.CsiException;
import io.blockwire.csi.spec.CapacityRange;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.Sizes;
import io.grpc.Status;
import java.util.stream.LongStream;

/**
 * The sizes that a request accepts, in bytes. Immutable.
 *
 * @param required 0 if the request leaves the size to the driver
 */
record SizeRange(long required, long limit) {
    private static final long DEFAULT_BYTES = 1L << 30;
    private static final long MIB = 1 << 20;

    /** The target's largest volume. */
    private static final long MAX_BYTES = 1L << 50;

    static SizeRange of(CapacityRange range) {
        long limit = range.getLimitBytes() == 0 ? Long.MAX_VALUE : range.getLimitBytes();
        if (range.getRequiredBytes() < 0 || limit < range.getRequiredBytes()) {
            throw new InputException("the capacity range is negative, or its limit is below its required size");
        }
        return new SizeRange(range.getRequiredBytes(), limit);
    }

    boolean contains(long size) {
        return size >= required && size <= limit;
    }

    /** Chooses the size of an empty volume, which must have at least {@code least} bytes. */
    long chooseForEmpty(long least) {
        return choose(
                required == 0
                        ? Math.max(least, Math.min(DEFAULT_BYTES, limit - limit % ClassParameters.LARGE_BLOCK))
                        : least);
    }

    /** Returns the smallest size of at least {@code least} bytes, in whole MiB if the limit allows that. */
    long choose(long least) {
        long needed = Math.max(required, least);
        long most = Math.min(limit, MAX_BYTES);
        return LongStream.of(MIB, ClassParameters.LARGE_BLOCK)
                .filter(unit -> Math.ceilDiv(needed, unit) <= most / unit)
                .map(unit -> Math.ceilDiv(needed, unit) * unit)
                .findFirst()
                .orElseThrow(() -> new CsiException(
                        Status.Code.OUT_OF_RANGE,
                        "the volume needs " + Sizes.format(needed) + " in whole blocks of 4 KiB, and may have at most "
                                + Sizes.format(most)));
    }
}
