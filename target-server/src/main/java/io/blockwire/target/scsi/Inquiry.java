package io.blockwire.target.scsi;

import io.blockwire.target.config.Limits;
import io.blockwire.target.store.Store;
import io.blockwire.wire.scsi.Designator;
import io.blockwire.wire.scsi.InquiryData;
import io.blockwire.wire.scsi.Sense;
import io.blockwire.wire.scsi.VpdPage;
import java.lang.foreign.MemorySegment;
import java.util.List;

/**
 * Executes INQUIRY: decides what the standard data and the vital product data (VPD) pages say about a logical unit
 * (SPC-4, "INQUIRY command"). Stateless; it runs on the conductor (control-plane) thread.
 */
final class Inquiry {
    private static final InquiryData.Product PRODUCT = new InquiryData.Product("BLOCKWIR", "Blockwire", "0001");
    private static final int CAPABILITIES =
            InquiryData.TPGS_IMPLICIT | InquiryData.THIRD_PARTY_COPY | InquiryData.MULTIP | InquiryData.CMDQUE;

    private static final List<Integer> VPD_PAGES = List.of(
            VpdPage.SUPPORTED_VPD_PAGES,
            VpdPage.UNIT_SERIAL_NUMBER,
            VpdPage.DEVICE_IDENTIFICATION,
            VpdPage.EXTENDED_INQUIRY_DATA,
            VpdPage.BLOCK_LIMITS,
            VpdPage.BLOCK_DEVICE_CHARACTERISTICS,
            VpdPage.LOGICAL_BLOCK_PROVISIONING);

    private Inquiry() {}

    static void execute(ScsiCommand command) {
        int pageCode = InquiryData.pageCode(command.cdb());
        boolean evpd = InquiryData.evpd(command.cdb());
        if (evpd ? !VPD_PAGES.contains(pageCode) : pageCode != 0) {
            command.replyInvalidField(InquiryData.PAGE_CODE_INDEX);
        } else if (!evpd) {
            command.reply(standardData(command.hasUnit(), command.nexus().transport()));
        } else if (!command.hasUnit()) {
            command.replyError(Sense.LOGICAL_UNIT_NOT_SUPPORTED);
        } else {
            command.reply(vpdPage(pageCode, command.unit(), command.nexus()));
        }
    }

    private static MemorySegment standardData(boolean hasUnit, ScsiTransport transport) {
        return InquiryData.encode(
                hasUnit ? InquiryData.BLOCK_DEVICE : InquiryData.NO_LOGICAL_UNIT,
                CAPABILITIES,
                PRODUCT,
                InquiryData.SAM_5,
                transport.versionDescriptor(),
                InquiryData.SPC_4,
                InquiryData.SBC_3);
    }

    private static MemorySegment vpdPage(int pageCode, LogicalUnit unit, Nexus nexus) {
        return switch (pageCode) {
            case VpdPage.SUPPORTED_VPD_PAGES -> VpdPage.supportedVpdPages(VPD_PAGES);
            case VpdPage.UNIT_SERIAL_NUMBER -> VpdPage.unitSerialNumber(unit.serial());
            case VpdPage.DEVICE_IDENTIFICATION -> deviceIdentification(unit, nexus);
            case VpdPage.EXTENDED_INQUIRY_DATA -> extendedInquiryData(unit);
            case VpdPage.BLOCK_LIMITS -> blockLimits(unit.blockSize());
            case VpdPage.BLOCK_DEVICE_CHARACTERISTICS -> blockDeviceCharacteristics(unit);
            case VpdPage.LOGICAL_BLOCK_PROVISIONING -> logicalBlockProvisioning(unit);
            default -> throw new IllegalArgumentException("VPD page " + pageCode + " is not supported");
        };
    }

    private static MemorySegment deviceIdentification(LogicalUnit unit, Nexus nexus) {
        int protocol = nexus.transport().protocolIdentifier();
        int portId = unit.relativePortId(nexus.port());
        return VpdPage.deviceIdentification(List.of(
                Designator.naa(unit.naa()),
                Designator.t10VendorId(PRODUCT.vendor(), unit.serial()),
                Designator.relativeTargetPort(protocol, portId),
                Designator.targetPortGroup(protocol, portId),
                Designator.targetPortName(protocol, nexus.targetPortName()),
                Designator.targetDeviceName(protocol, nexus.targetName())));
    }

    private static MemorySegment extendedInquiryData(LogicalUnit unit) {
        int volatileCache = unit.storeMatches(Store::reportsCache) ? VpdPage.V_SUP : 0;
        return VpdPage.extendedInquiryData(VpdPage.ORDSUP | VpdPage.SIMPSUP | VpdPage.LUICLR | volatileCache);
    }

    private static MemorySegment blockLimits(int blockSize) {
        return new VpdPage.BlockLimits()
                .maximumCompareAndWriteLength(Limits.COMPARE_AND_WRITE_BYTES / blockSize)
                .optimalTransferLengthGranularity(LogicalUnit.PHYSICAL_BLOCK_SIZE / blockSize)
                .maximumTransferLength(Limits.SCSI_TRANSFER / blockSize)
                .optimalTransferLength(Limits.MAX_TRANSFER / blockSize)
                .maximumUnmapLbaCount(Limits.UNMAP_BLOCKS)
                .maximumUnmapBlockDescriptorCount(Limits.UNMAP_RANGES)
                .optimalUnmapGranularity(LogicalUnit.PHYSICAL_BLOCK_SIZE / blockSize)
                .maximumWriteSameLength(Limits.WRITE_SAME_BYTES / blockSize)
                .encode();
    }

    /** Reports a store in memory as non-rotating. The target does not know whether any other store rotates. */
    private static MemorySegment blockDeviceCharacteristics(LogicalUnit unit) {
        return VpdPage.blockDeviceCharacteristics(
                unit.storeMatches(Store::isInMemory)
                        ? VpdPage.NON_ROTATING_MEDIUM
                        : VpdPage.ROTATION_RATE_NOT_REPORTED);
    }

    private static MemorySegment logicalBlockProvisioning(LogicalUnit unit) {
        int readsZeroes = unit.storeMatches(Store::discardZeroes) ? VpdPage.LBPRZ : 0;
        return VpdPage.logicalBlockProvisioning(
                VpdPage.LBPU | VpdPage.LBPWS | VpdPage.LBPWS10 | readsZeroes, VpdPage.THIN_PROVISIONED);
    }
}
