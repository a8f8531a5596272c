package io.blockwire.tools.bench.job;

import io.blockwire.initiator.NamespaceInfo;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.SafeText;
import io.blockwire.wire.text.Sizes;
import java.util.function.Consumer;

/**
 * The byte range of a volume that one job instance uses, and how much I/O the instance does there. Immutable.
 *
 * @param loopBytes the bytes to transfer in one loop: {@code io_size} if set, otherwise {@code length}
 * @param remainderBytes the bytes to transfer after the last loop. If {@code size} is not a multiple of {@code bs},
 *     each loop transfers less than {@code size}, and fio transfers the accumulated shortfall at the end
 * @param maxIos the limit on I/Os over all loops, from {@code number_ios}; {@link Long#MAX_VALUE} for no limit
 */
public record JobRegion(long start, long length, long loopBytes, int loops, long remainderBytes, long maxIos) {
    /** Computes the region of one of a job's {@code numjobs} clones, and throws if the job cannot run on the volume. */
    public static JobRegion of(Job job, int instanceIndex, NamespaceInfo volume, Consumer<String> notes) {
        Job.Extent extent = job.extent();
        AccessPattern access = job.access();
        String name = "job " + SafeText.quoted(job.name());
        int blockSize = volume.blockSize();
        double requestedStart = extent.offset().toBytes(volume.size())
                + (double) instanceIndex * extent.offsetIncrement().toBytes(volume.size());
        boolean inPercent =
                extent.offset().percent() != 0 || extent.offsetIncrement().percent() != 0;
        long start = inPercent
                ? Math.ceilDiv((long) Math.min(requestedStart, (double) volume.size()), access.minSize())
                        * access.minSize()
                : (long) requestedStart;
        if (access.granularity() % blockSize != 0) {
            throw new InputException(name + ": bs must be a multiple of the volume's " + blockSize
                    + "-byte block, and is " + access.granularity()
                    + (access.granularity() % 1000 == 0 ? " (as in fio, 4k is 4096 but 4KiB is 4000)" : ""));
        } else if (requestedStart >= volume.size()) {
            throw new InputException(name + " would start past the end of the volume's " + Sizes.format(volume.size()));
        } else if ((start | access.alignment() | (access.mode().isRandom() ? 0 : access.offsetModifier())) % blockSize
                != 0) {
            throw new InputException(name + ": offsets must be multiples of the volume's " + blockSize + "-byte block");
        } else if (job.changesData() && volume.readOnly()) {
            throw new InputException(name + " writes, and the volume is read-only; use rw=read or rw=randread");
        }
        long size = extent.size().equals(SizeOrPercent.NONE)
                ? volume.size() - start
                : extent.size().toBytes(volume.size());
        if (size > volume.size() - start) {
            size = volume.size() - start;
            notes.accept(name + " asks for more than the volume has, and uses " + Sizes.format(size));
        }
        long length = size / access.minSize() * access.minSize();
        if (length < access.maxSize()) {
            throw new InputException(name + ": bs is more than the " + Sizes.format(size) + " that the job covers");
        }
        long loopBytes = extent.ioSize().equals(SizeOrPercent.NONE)
                ? length
                : extent.ioSize().toBytes(length);
        boolean addsRemainder =
                extent.ioSize().equals(SizeOrPercent.NONE) && job.data().verify() == Job.VerifyMode.OFF;
        long remainder = addsRemainder ? (size - length) * extent.loops() / access.minSize() * access.minSize() : 0;
        int loops = (int) Math.min(extent.loops() + remainder / length, Integer.MAX_VALUE);
        return new JobRegion(
                start,
                length,
                loopBytes,
                loops,
                remainder % length,
                extent.numberIos() == 0 || job.timing().timeBased()
                        ? Long.MAX_VALUE
                        : (long) ((double) extent.numberIos() * extent.loops()));
    }

    public boolean overlaps(JobRegion other) {
        return start < other.start + other.length && other.start < start + length;
    }
}
