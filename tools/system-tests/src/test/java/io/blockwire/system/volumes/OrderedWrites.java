package io.blockwire.system.volumes;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.Resource;
import io.blockwire.initiator.BlockDevice;
import io.blockwire.initiator.DeviceException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/**
 * A load whose writes depend on each other, as a journal's do. Each of several chains sends numbered writes to the
 * volumes in turn, each when the one before is acknowledged. So a cut of power leaves exactly the first writes of each
 * chain. The test's thread owns it, and each chain has a thread.
 */
public final class OrderedWrites implements Resource {
    /** The part of each volume that is written. */
    public static final int BYTES = 4 << 20;

    private static final int CHAINS = 4;
    private static final int SLOTS = 64;
    private static final int PAGE = 4096;

    /** One write in so many is a Write Zeroes. */
    private static final int ZEROES_EVERY = 7;

    private final List<BlockDevice> disks;
    private final AtomicLongArray acknowledged = new AtomicLongArray(CHAINS);
    private final CompletableFuture<?> chains;
    private volatile boolean stopping;

    /** Starts to write. The disks must read as zeroes. */
    public OrderedWrites(BlockDevice... disks) {
        this.disks = List.of(disks);
        chains = CompletableFuture.allOf(IntStream.range(0, CHAINS)
                .mapToObj(chain -> CompletableFuture.runAsync(
                        () -> run(chain), Thread.ofPlatform().daemon()::start))
                .toArray(CompletableFuture<?>[]::new));
    }

    private void run(int chain) {
        try {
            for (long n = 1; !stopping; n++) {
                if (n % ZEROES_EVERY == 0) {
                    disks.get(volumeOf(n)).writeZeroes(offsetOf(chain, n), PAGE);
                } else {
                    disks.get(volumeOf(n)).write(offsetOf(chain, n), pageOf(n));
                }
                acknowledged.set(chain, n);
            }
        } catch (DeviceException e) {
            stopping = true;
            throw new UncheckedIOException(e);
        }
    }

    private int volumeOf(long n) {
        return (int) (n % disks.size());
    }

    /** The stride of 37 makes successive writes land far apart, on both sides of a copy's position. */
    private int offsetOf(int chain, long n) {
        return (int) (n / disks.size() * 37 % SLOTS * CHAINS + chain) * (BYTES / SLOTS / CHAINS);
    }

    private static byte[] pageOf(long n) {
        ByteBuffer page = ByteBuffer.allocate(PAGE);
        while (page.hasRemaining()) {
            page.putLong(n % ZEROES_EVERY == 0 ? 0 : n);
        }
        return page.array();
    }

    /** Waits until each chain has made a further write, and returns each one's last acknowledged number. */
    public long[] progress() {
        long[] before = acknowledgedNow();
        RunningTarget.waitUntil(() ->
                stopping || IntStream.range(0, CHAINS).allMatch(chain -> acknowledged.get(chain) > before[chain]));
        if (stopping) {
            chains.join();
        }
        return acknowledgedNow();
    }

    private long[] acknowledgedNow() {
        return IntStream.range(0, CHAINS).mapToLong(acknowledged::get).toArray();
    }

    /** Checks that the volumes' data are the result of each chain's first writes, and of at least {@code least}. */
    public void verify(long[] least, byte[]... volumes) {
        for (int chain = 0; chain < CHAINS; chain++) {
            long newest = 0;
            for (long n = 0; n < SLOTS * disks.size(); n++) {
                newest = Math.max(newest, ByteBuffer.wrap(volumes[volumeOf(n)]).getLong(offsetOf(chain, n)));
            }
            long last =
                    (newest + 1) % ZEROES_EVERY == 0 && holdsFirst(chain, newest + 1, volumes) ? newest + 1 : newest;
            assertThat(holdsFirst(chain, last, volumes))
                    .as("chain %d holds exactly its first %d writes", chain, last)
                    .isTrue();
            assertThat(last).as("the last write of chain %d", chain).isGreaterThanOrEqualTo(least[chain]);
        }
    }

    private boolean holdsFirst(int chain, long count, byte[]... volumes) {
        long round = (long) SLOTS * disks.size();
        return LongStream.rangeClosed(count - round + 1, count).allMatch(n -> {
            int offset = offsetOf(chain, n + round);
            return Arrays.equals(volumes[volumeOf(n + round)], offset, offset + PAGE, pageOf(Math.max(n, 0)), 0, PAGE);
        });
    }

    /** Ends the load. Throws if a write has failed. */
    @Override
    public void close() {
        stopping = true;
        chains.join();
    }
}
