package io.blockwire.target.scsi;

import static java.util.Objects.requireNonNull;

import io.blockwire.target.config.Limits;
import io.blockwire.target.volume.VolumeChannel;
import io.blockwire.wire.scsi.CopyResults;
import io.blockwire.wire.scsi.ExtendedCopyList;
import io.blockwire.wire.scsi.Sense;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * Parses the parameter list of an EXTENDED COPY (LID1) into a {@link CopyJob}, and executes RECEIVE COPY RESULTS
 * (SPC-4, "Third-party copies"). Only block-to-block copies are supported, between logical units that the list names by
 * NAA identifier and that the host may access. It runs on the conductor (control-plane) thread, and an instance parses
 * one list.
 */
final class ExtendedCopy {
    private static final int MAX_CSCD_LIST_LENGTH = Limits.XCOPY_VOLUMES * ExtendedCopyList.IdentificationCscd.LENGTH;
    private static final int MAX_SEGMENT_LIST_LENGTH = Limits.XCOPY_SEGMENTS * ExtendedCopyList.BlockSegment.LENGTH;
    private static final int MAX_DESCRIPTOR_LIST_LENGTH = MAX_CSCD_LIST_LENGTH + MAX_SEGMENT_LIST_LENGTH;

    /** The limit on concurrent copies that is reported to hosts: the largest value of the one-byte field. */
    private static final int CONCURRENT_COPIES = 0xFF;

    /** The reported granularity of a copy segment's length, which is the smallest block size. */
    private static final int SEGMENT_GRANULARITY_BYTES = 512;

    private final ScsiCommand command;
    private final Nexus nexus;
    private final MemorySegment list;

    /** The logical units that the list's copy source or copy destination (CSCD) descriptors name, in their order. */
    private final List<LogicalUnit> units = new ArrayList<>();

    private final List<CopyJob.Range> ranges = new ArrayList<>();

    private ExtendedCopy(ScsiCommand command) {
        this.command = command;
        nexus = command.nexus();
        list = command.parameterList();
    }

    /**
     * Checks the whole parameter list, and returns the command to its poller, which copies only if the list is valid.
     */
    static void parse(ScsiCommand command) {
        ExtendedCopy parser = new ExtendedCopy(command);
        int sense = parser.list.byteSize() == 0 ? Sense.NONE : parser.parseList();
        if (sense != Sense.NONE) {
            command.replyError(sense);
        } else {
            command.reply();
        }
    }

    /**
     * Parses the parameter list, and returns the sense code of its first error. If there is no error, attaches a
     * {@link CopyJob} to the command and returns {@link Sense#NONE}.
     */
    private int parseList() {
        if (list.byteSize() < ExtendedCopyList.HEADER_LENGTH) {
            return Sense.PARAMETER_LIST_LENGTH_ERROR;
        }
        long cscdLength = ExtendedCopyList.cscdListLength(list);
        long segmentLength = ExtendedCopyList.segmentListLength(list);
        long segmentsAt = ExtendedCopyList.HEADER_LENGTH + cscdLength;
        long end = segmentsAt + segmentLength;
        boolean hasListId = ExtendedCopyList.hasListIdentifier(list);
        int listId = ExtendedCopyList.listIdentifier(list);
        boolean listIdInUse = hasListId && !nexus.freeListId(listId);
        if (end > list.byteSize() || cscdLength + segmentLength > MAX_DESCRIPTOR_LIST_LENGTH) {
            return Sense.PARAMETER_LIST_LENGTH_ERROR;
        } else if (ExtendedCopyList.inlineDataLength(list) != 0) {
            return Sense.INLINE_DATA_LENGTH_EXCEEDED;
        } else if (cscdLength > MAX_CSCD_LIST_LENGTH) {
            return Sense.TOO_MANY_TARGET_DESCRIPTORS;
        } else if (segmentLength > MAX_SEGMENT_LIST_LENGTH) {
            return Sense.TOO_MANY_SEGMENT_DESCRIPTORS;
        } else if (listIdInUse) {
            return Sense.OPERATION_IN_PROGRESS;
        }
        int sense = parseDescriptors(segmentsAt, end);
        if (sense == Sense.NONE) {
            CopyJob job = new CopyJob(ranges);
            command.attachCopyJob(job);
            if (hasListId) {
                nexus.recordCopyJob(listId, job);
            }
        }
        return sense;
    }

    private int parseDescriptors(long segmentsAt, long end) {
        int sense = Sense.NONE;
        long at = ExtendedCopyList.HEADER_LENGTH;
        for (; sense == Sense.NONE && at < segmentsAt; at += ExtendedCopyList.IdentificationCscd.LENGTH) {
            sense = parseCscd(list.asSlice(at, segmentsAt - at));
        }
        for (at = segmentsAt; sense == Sense.NONE && at < end; at += ExtendedCopyList.BlockSegment.LENGTH) {
            sense = parseSegment(list.asSlice(at, end - at));
        }
        return sense;
    }

    /**
     * Adds the logical unit that the first CSCD descriptor in {@code bytes} names. Returns the sense code of an error,
     * or {@link Sense#NONE}.
     */
    private int parseCscd(MemorySegment bytes) {
        if (ExtendedCopyList.descriptorType(bytes) != ExtendedCopyList.IdentificationCscd.TYPE) {
            return Sense.UNSUPPORTED_TARGET_DESCRIPTOR;
        } else if (bytes.byteSize() < ExtendedCopyList.IdentificationCscd.LENGTH) {
            return Sense.PARAMETER_LIST_LENGTH_ERROR;
        }
        ExtendedCopyList.IdentificationCscd cscd = new ExtendedCopyList.IdentificationCscd(bytes);
        LogicalUnit unit = cscd.naa().flatMap(this::findOnlineUnit).orElse(null);
        if (unit == null) {
            return Sense.COPY_TARGET_NOT_REACHABLE;
        }
        units.add(unit);
        int blockSize = cscd.diskBlockLength();
        return blockSize == 0 || blockSize == unit.blockSize() ? Sense.NONE : Sense.INVALID_FIELD_IN_PARAMETER_LIST;
    }

    private Optional<LogicalUnit> findOnlineUnit(byte[] naa) {
        return nexus.service()
                .accessibleUnits(command.connection())
                .filter(unit -> unit.hasNaa(naa) && unit.volume() != null)
                .findFirst();
    }

    /**
     * Adds the range that the first segment descriptor in {@code bytes} describes. Returns the sense code of an error,
     * or {@link Sense#NONE}.
     */
    private int parseSegment(MemorySegment bytes) {
        ExtendedCopyList.BlockSegment segment = new ExtendedCopyList.BlockSegment(bytes);
        if (ExtendedCopyList.descriptorType(bytes) != ExtendedCopyList.BlockSegment.TYPE) {
            return Sense.UNSUPPORTED_SEGMENT_DESCRIPTOR;
        } else if (bytes.byteSize() < ExtendedCopyList.BlockSegment.LENGTH) {
            return Sense.PARAMETER_LIST_LENGTH_ERROR;
        } else if (!segment.hasValidLength()) {
            return Sense.INVALID_FIELD_IN_PARAMETER_LIST;
        } else if (Math.max(segment.sourceIndex(), segment.destinationIndex()) >= units.size()) {
            return Sense.UNREACHABLE_COPY_TARGET;
        }
        LogicalUnit destination = units.get(segment.destinationIndex());
        VolumeChannel from = channelOf(units.get(segment.sourceIndex()));
        VolumeChannel to = channelOf(destination);
        long length = (long) segment.blocks() << (segment.countsDestinationBlocks() ? to : from).blockShift();
        if (length > Limits.XCOPY_SEGMENT_BYTES) {
            return Sense.INVALID_FIELD_IN_PARAMETER_LIST;
        } else if (Long.numberOfTrailingZeros(length) < Math.max(from.blockShift(), to.blockShift())) {
            return Sense.INEXACT_SEGMENT; // the length is not a whole number of blocks on both sides
        } else if (!from.contains(segment.sourceLba(), length >> from.blockShift())
                || !to.contains(segment.destinationLba(), length >> to.blockShift())) {
            return Sense.COPY_ABORTED;
        }
        ranges.add(new CopyJob.Range(
                from,
                segment.sourceLba() << from.blockShift(),
                to,
                segment.destinationLba() << to.blockShift(),
                length,
                to.volume().epoch(),
                destination));
        return nexus.service().isReadOnlyFor(nexus, destination)
                ? Sense.WRITE_PROTECTED
                : destination.writeProtectSense();
    }

    private VolumeChannel channelOf(LogicalUnit unit) {
        return requireNonNull(unit.volume()).channel(command.connection().poller());
    }

    static void receiveCopyResults(ScsiCommand command) {
        CopyJob job = command.nexus().copyJob(CopyResults.listIdentifier(command.cdb()));
        if (command.cdb().serviceAction() == CopyResults.OPERATING_PARAMETERS) {
            command.reply(operatingParameters());
        } else if (job == null) {
            command.replyInvalidField(CopyResults.LIST_IDENTIFIER_INDEX);
        } else {
            command.reply(job.encodeStatus());
        }
    }

    private static MemorySegment operatingParameters() {
        return new CopyResults.OperatingParameters(
                        ExtendedCopyList.BlockSegment.TYPE, ExtendedCopyList.IdentificationCscd.TYPE)
                .supportsNoListIdentifier()
                .maximumCscdDescriptorCount(Limits.XCOPY_VOLUMES)
                .maximumSegmentDescriptorCount(Limits.XCOPY_SEGMENTS)
                .maximumDescriptorListLength(MAX_DESCRIPTOR_LIST_LENGTH)
                .maximumSegmentLength(Limits.XCOPY_SEGMENT_BYTES)
                .totalConcurrentCopies(CONCURRENT_COPIES)
                .maximumConcurrentCopies(CONCURRENT_COPIES)
                .dataSegmentGranularity(SEGMENT_GRANULARITY_BYTES)
                .encode();
    }
}
