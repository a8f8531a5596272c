package io.blockwire.target.scsi;

import static java.util.Objects.requireNonNull;

import io.blockwire.target.config.Limits;
import io.blockwire.target.volume.VolumeChannel;
import io.blockwire.wire.BigEndian;
import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.StructFields;
import io.blockwire.wire.scsi.Sense;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.ArrayList;
import java.util.List;

/**
 * Reads the list of an EXTENDED COPY (LID1) into a {@link CopyJob}, and answers RECEIVE COPY RESULTS. It runs on the
 * control plane. A copy goes from blocks to blocks, between volumes that are named by NAA and that the host may reach.
 */
final class ExtendedCopy {
    private static final int HEADER = 16;
    private static final int VOLUME_DESCRIPTOR = 0xE4;
    private static final int VOLUME_LENGTH = 32;
    private static final int NAA_LENGTH = 16;
    private static final int BLOCKS_TO_BLOCKS = 0x02;
    private static final int SEGMENT_LENGTH = 28;
    private static final int COUNTS_DESTINATION = 0x02;
    private static final int LONGEST_LIST =
            Limits.XCOPY_VOLUMES * VOLUME_LENGTH + Limits.XCOPY_SEGMENTS * SEGMENT_LENGTH;
    /** The LIST ID USAGE field, when it says that the list has no identifier. */
    private static final int NO_LIST_ID = 0x18;

    private static final int COPY_STATUS = 0;

    private final ScsiCommand command;
    private final MemorySegment list;
    private final List<LogicalUnit> units = new ArrayList<>();
    private final List<CopyJob.Range> ranges = new ArrayList<>();

    private ExtendedCopy(ScsiCommand command) {
        this.command = command;
        list = command.parameters();
    }

    /** The whole list is checked before any of it is acted on. */
    static void plan(ScsiCommand command) {
        ExtendedCopy parser = new ExtendedCopy(command);
        int error = parser.list.byteSize() == 0 ? Sense.NONE : parser.parse();
        if (error != Sense.NONE) {
            command.replyError(error);
        } else {
            command.reply();
        }
    }

    private int parse() {
        if (list.byteSize() < HEADER) {
            return Sense.PARAMETER_LIST_LENGTH_ERROR;
        }
        long segments = HEADER + (long) BigEndian.get16(list, 2);
        long end = segments + Integer.toUnsignedLong(BigEndian.get32(list, 8));
        boolean named = (LittleEndian.get8(list, 1) & NO_LIST_ID) != NO_LIST_ID;
        CopyJob earlier = named ? command.nexus().copies.get(LittleEndian.get8(list, 0)) : null;
        if (earlier != null && earlier.state != CopyJob.RUNNING) {
            command.nexus().copies.remove(LittleEndian.get8(list, 0));
        }
        if (end > list.byteSize() || end - HEADER > LONGEST_LIST) {
            return Sense.PARAMETER_LIST_LENGTH_ERROR;
        } else if (BigEndian.get32(list, 12) != 0) {
            return Sense.INLINE_DATA_LENGTH_EXCEEDED;
        } else if (segments - HEADER > Limits.XCOPY_VOLUMES * VOLUME_LENGTH) {
            return Sense.TOO_MANY_TARGET_DESCRIPTORS;
        } else if (end - segments > Limits.XCOPY_SEGMENTS * SEGMENT_LENGTH) {
            return Sense.TOO_MANY_SEGMENT_DESCRIPTORS;
        } else if (earlier != null && earlier.state == CopyJob.RUNNING) {
            return Sense.OPERATION_IN_PROGRESS;
        }
        int error = Sense.NONE;
        for (long at = HEADER; error == Sense.NONE && at < segments; at += VOLUME_LENGTH) {
            error = addVolume(list.asSlice(at, segments - at));
        }
        for (long at = segments; error == Sense.NONE && at < end; at += SEGMENT_LENGTH) {
            error = addSegment(list.asSlice(at, end - at));
        }
        if (error == Sense.NONE) {
            command.copy = new CopyJob(ranges);
            if (named) {
                command.nexus().copies.put(LittleEndian.get8(list, 0), command.copy);
            }
        }
        return error;
    }

    private int addVolume(MemorySegment descriptor) {
        if (LittleEndian.get8(descriptor, 0) != VOLUME_DESCRIPTOR) {
            return Sense.UNSUPPORTED_TARGET_DESCRIPTOR;
        } else if (descriptor.byteSize() < VOLUME_LENGTH) {
            return Sense.PARAMETER_LIST_LENGTH_ERROR;
        }
        boolean isNaa = (BigEndian.get16(descriptor, 4) & 0x0F3F) == Inquiry.UNIT_NAA;
        byte[] naa = descriptor
                .asSlice(8, Math.min(LittleEndian.get8(descriptor, 7), NAA_LENGTH + 1))
                .toArray(ValueLayout.JAVA_BYTE);
        LogicalUnit unit = command.nexus()
                .service
                .unitsFor(command.nexus())
                .filter(each -> isNaa && each.hasNaa(naa) && each.volume != null)
                .findFirst()
                .orElse(null);
        if (unit == null) {
            return Sense.COPY_TARGET_NOT_REACHABLE;
        }
        units.add(unit);
        int blockSize = BigEndian.get32(descriptor, 28) & 0xFF_FFFF;
        return blockSize == 0 || blockSize == unit.attributes.blockSize()
                ? Sense.NONE
                : Sense.INVALID_FIELD_IN_PARAMETER_LIST;
    }

    private int addSegment(MemorySegment descriptor) {
        if (LittleEndian.get8(descriptor, 0) != BLOCKS_TO_BLOCKS) {
            return Sense.UNSUPPORTED_SEGMENT_DESCRIPTOR;
        } else if (descriptor.byteSize() < SEGMENT_LENGTH) {
            return Sense.PARAMETER_LIST_LENGTH_ERROR;
        } else if (BigEndian.get16(descriptor, 2) != SEGMENT_LENGTH - Integer.BYTES) {
            return Sense.INVALID_FIELD_IN_PARAMETER_LIST;
        } else if (Math.max(BigEndian.get16(descriptor, 4), BigEndian.get16(descriptor, 6)) >= units.size()) {
            return Sense.UNREACHABLE_COPY_TARGET;
        }
        LogicalUnit destination = units.get(BigEndian.get16(descriptor, 6));
        VolumeChannel from = channelOf(units.get(BigEndian.get16(descriptor, 4)));
        VolumeChannel to = channelOf(destination);
        long fromLba = BigEndian.get64(descriptor, 12);
        long toLba = BigEndian.get64(descriptor, 20);
        VolumeChannel counted = (LittleEndian.get8(descriptor, 1) & COUNTS_DESTINATION) == 0 ? from : to;
        long bytes = (long) BigEndian.get16(descriptor, 10) << counted.blockShift();
        if (bytes > Limits.XCOPY_SEGMENT_BYTES) {
            return Sense.INVALID_FIELD_IN_PARAMETER_LIST;
        } else if (Long.numberOfTrailingZeros(bytes) < Math.max(from.blockShift(), to.blockShift())) {
            return Sense.INEXACT_SEGMENT;
        } else if (!from.contains(fromLba, bytes >> from.blockShift())
                || !to.contains(toLba, bytes >> to.blockShift())) {
            return Sense.COPY_ABORTED;
        }
        ranges.add(new CopyJob.Range(
                from,
                fromLba << from.blockShift(),
                to,
                toLba << to.blockShift(),
                bytes,
                to.volume().epoch()));
        return command.nexus().service.isReadOnlyFor(command.nexus(), destination)
                ? Sense.WRITE_PROTECTED
                : destination.protection();
    }

    private VolumeChannel channelOf(LogicalUnit unit) {
        return requireNonNull(unit.volume).channel(command.nexus().poller);
    }

    static void report(ScsiCommand command) {
        CopyJob job = command.nexus().copies.get(command.cdb.byteAt(2));
        if (command.cdb.byteAt(1) != COPY_STATUS) {
            command.reply(sized(operatingParameters()));
        } else if (job == null) {
            command.replyInvalidField(2);
        } else {
            MemorySegment data = StructFields.zeroed(12);
            LittleEndian.put8(data, 4, job.state);
            BigEndian.put16(data, 5, job.rangesDone);
            BigEndian.put32(data, 8, job.bytesDone);
            command.reply(sized(data));
        }
    }

    private static MemorySegment operatingParameters() {
        MemorySegment data = StructFields.zeroed(46);
        LittleEndian.put8(data, 4, 1); // lists may come without an identifier
        BigEndian.put16(data, 8, Limits.XCOPY_VOLUMES);
        BigEndian.put16(data, 10, Limits.XCOPY_SEGMENTS);
        BigEndian.put32(data, 12, LONGEST_LIST);
        BigEndian.put32(data, 16, Limits.XCOPY_SEGMENT_BYTES);
        BigEndian.put16(data, 34, 0xFF); // copies at once, in all and with an identifier
        LittleEndian.put8(data, 36, 0xFF);
        LittleEndian.put8(data, 37, 9); // segments come in multiples of 512 bytes
        LittleEndian.put8(data, 43, 2);
        LittleEndian.put8(data, 44, BLOCKS_TO_BLOCKS);
        LittleEndian.put8(data, 45, VOLUME_DESCRIPTOR);
        return data;
    }

    private static MemorySegment sized(MemorySegment data) {
        BigEndian.put32(data, 0, (int) data.byteSize() - Integer.BYTES);
        return data;
    }
}
