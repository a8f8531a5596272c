package io.blockwire.tools.bench;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.net.Checksum;
import io.blockwire.tools.bench.job.Job;
import io.blockwire.tools.bench.job.SplitMix64;
import io.blockwire.wire.Le;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;

/**
 * Makes what a job writes, and checks what it reads. Each 512 bytes of verified data say what they are, so they can be
 * read back in any size.
 *
 * <pre>
 *  0 CRC32C of all that follows | 4 pass | 8 offset on the volume | 16 the run's start, in microseconds | 24 filling
 * </pre>
 */
final class Payload {
    static final int SECTOR = 512;

    private static final int PASS = 4;
    private static final int OFFSET = 8;
    private static final int RUN = 16;
    private static final int FILLING = 24;
    private static final int PASS_BITS = 24;
    private static final long STEP = 0x2545_F491_4F6C_DD1DL;

    private final MemorySegment buffers;
    private final Job.Data data;
    private final long run;
    private final Checksum crc = new Checksum();
    private final SplitMix64 dice;

    /** The first sector that a check of an earlier run met. */
    private long seenRun;

    private int seenPass;
    private long seenOffset = -1;

    /** What a read is held against. */
    enum Expectation {
        /** This run wrote it, in a given pass. */
        THIS_PASS,
        /** All of it is of one earlier run, and of the same pass of that. */
        ONE_PASS,
        ONE_RUN,
        ANY_RUN
    }

    Payload(MemorySegment buffers, Job job, long run, int number) {
        this.buffers = buffers;
        this.run = run;
        data = job.data();
        dice = new SplitMix64(run + number);
        int slot = job.access().maxSize();
        for (long at = 0; at < buffers.byteSize() && job.changesData(); at += slot) {
            fill(at, slot);
        }
    }

    /** The top bits of a pass tell a run's jobs apart, so that one cannot pass on what another wrote. */
    static int firstPassOf(int copyNumber) {
        return (copyNumber + 1) << PASS_BITS;
    }

    private void fill(long at, int length) {
        ByteBuffer pattern = data.pattern();
        for (int i = 0; pattern != null && i < length; i++) {
            Le.put8(buffers, at + i, pattern.get(i % pattern.capacity()));
        }
        for (int i = 0; pattern == null && i < length; i += Long.BYTES) {
            Le.put64(buffers, at + i, dice.next());
        }
    }

    /** With {@code dirty}, a read has had the buffer since it was last filled. */
    void prepareWrite(long at, long offset, int length, int pass, boolean dirty) {
        if (data.verify() == Job.Verify.NO || data.pattern() != null) {
            if (dirty || (data.refills() && data.pattern() == null)) {
                fill(at, length);
            }
        }
        for (int done = 0; data.verify() != Job.Verify.NO && done < length; done += SECTOR) {
            long sector = at + done;
            Le.put32(buffers, sector + PASS, pass);
            Le.put64(buffers, sector + OFFSET, offset + done);
            Le.put64(buffers, sector + RUN, run);
            long word = SplitMix64.mix(SplitMix64.mix(run + pass) + offset + done);
            for (int i = FILLING; data.pattern() == null && i < SECTOR; i += Long.BYTES, word += STEP) {
                Le.put64(buffers, sector + i, word);
            }
            Le.put32(buffers, sector, checksum(sector));
        }
    }

    /** Spoils a buffer before a read, so that a read that delivers nothing cannot pass on what was there. */
    void spoil(long at, int length) {
        Memory.zero(buffers.address() + at, length);
    }

    /** Throws, naming the first sector that is wrong. */
    void check(long at, long offset, int length, Expectation expectation, int pass) {
        for (int done = 0; done < length; done += SECTOR) {
            long sector = at + done;
            long here = offset + done;
            long itsRun = Le.get64(buffers, sector + RUN);
            int itsPass = Le.get32(buffers, sector + PASS);
            if (Le.get32(buffers, sector) != checksum(sector)) {
                throw failure(
                        here,
                        Le.get64(buffers, sector + OFFSET) == here && itsRun != 0
                                ? "its checksum is wrong"
                                : "it has no verify header");
            } else if (Le.get64(buffers, sector + OFFSET) != here) {
                throw failure(here, "it is the block of offset " + Le.get64(buffers, sector + OFFSET));
            } else if (expectation == Expectation.THIS_PASS && (itsRun != run || itsPass != pass)) {
                throw failure(here, "it is from an earlier write");
            } else if (expectation == Expectation.ONE_RUN || expectation == Expectation.ONE_PASS) {
                checkAgainstFirst(
                        here, itsRun, expectation == Expectation.ONE_PASS ? itsPass & ((1 << PASS_BITS) - 1) : 0);
            }
        }
    }

    private void checkAgainstFirst(long here, long itsRun, int itsPass) {
        if (seenOffset < 0) {
            seenOffset = here;
            seenRun = itsRun;
            seenPass = itsPass;
        } else if (itsRun != seenRun || itsPass != seenPass) {
            boolean older = itsRun != seenRun ? itsRun < seenRun : itsPass < seenPass;
            throw failure(
                    older ? here : seenOffset,
                    "it is from an earlier write than the block at offset " + (older ? seenOffset : here));
        }
    }

    private static FabricException failure(long offset, String fault) {
        return new FabricException("verify failed for the block at offset " + offset + ": " + fault);
    }

    private int checksum(long sector) {
        return crc.of(buffers.address() + sector + PASS, SECTOR - PASS);
    }
}
