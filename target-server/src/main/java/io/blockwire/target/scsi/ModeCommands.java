package io.blockwire.target.scsi;

import io.blockwire.wire.scsi.Cdb;
import io.blockwire.wire.scsi.ModePage;
import io.blockwire.wire.scsi.ModeParameters;
import io.blockwire.wire.scsi.Sense;
import java.lang.foreign.MemorySegment;
import java.util.List;

/**
 * Executes MODE SENSE and MODE SELECT (SPC-4). A host can change only the D_SENSE and SWP bits of the Control page, and
 * no page can be saved. Stateless; it runs on the conductor (control-plane) thread.
 */
final class ModeCommands {
    private static final List<Integer> PAGE_CODES = List.of(
            ModePage.READ_WRITE_ERROR_RECOVERY,
            ModePage.CACHING,
            ModePage.CONTROL,
            ModePage.INFORMATIONAL_EXCEPTIONS_CONTROL);

    private static final int FIXED_CONTROL_FLAGS =
            ModePage.TST_PER_NEXUS | ModePage.UNRESTRICTED_REORDERING | ModePage.TAS;
    private static final int CHANGEABLE_CONTROL_FLAGS = ModePage.D_SENSE | ModePage.SWP;

    private ModeCommands() {}

    static void modeSense(ScsiCommand command) {
        Cdb cdb = command.cdb();
        int pageControl = ModeParameters.pageControl(cdb);
        int pageCode = ModeParameters.pageCode(cdb);
        int subpageCode = ModeParameters.subpageCode(cdb);
        if (pageCode != ModeParameters.ALL_PAGES && !PAGE_CODES.contains(pageCode)) {
            command.replyInvalidField(ModeParameters.PAGE_CODE_INDEX);
        } else if (subpageCode != 0 && subpageCode != ModeParameters.ALL_SUBPAGES) {
            command.replyInvalidField(ModeParameters.SUBPAGE_CODE_INDEX);
        } else if (pageControl == ModeParameters.SAVED_VALUES) {
            command.replyError(Sense.SAVING_NOT_SUPPORTED);
        } else {
            LogicalUnit unit = command.unit();
            List<ModePage> pages = PAGE_CODES.stream()
                    .filter(code -> pageCode == ModeParameters.ALL_PAGES || code == pageCode)
                    .map(code -> page(command, code, pageControl))
                    .toList();
            boolean writable =
                    unit.writeProtectSense() == Sense.NONE && !command.nexus().isReadOnly();
            int deviceSpecific = ModeParameters.DPOFUA | (writable ? 0 : ModeParameters.WP);
            command.reply(ModeParameters.encode(cdb, deviceSpecific, unit.blocks(), unit.blockSize(), pages));
        }
    }

    /** Returns a mode page with its current or default values, or with the mask of its changeable bits. */
    private static ModePage page(ScsiCommand command, int code, int pageControl) {
        if (pageControl == ModeParameters.CHANGEABLE_VALUES) {
            return ModePage.of(code, code == ModePage.CONTROL ? CHANGEABLE_CONTROL_FLAGS : 0);
        }
        return switch (code) {
            case ModePage.CONTROL -> {
                int selected = pageControl == ModeParameters.CURRENT_VALUES ? selectedControlFlags(command.unit()) : 0;
                yield ModePage.control(FIXED_CONTROL_FLAGS | selected, ModePage.UNLIMITED_BUSY_TIMEOUT);
            }
            case ModePage.CACHING ->
                ModePage.of(code, command.channel().volume().store().reportsCache() ? ModePage.WCE : 0);
            case ModePage.INFORMATIONAL_EXCEPTIONS_CONTROL -> ModePage.of(code, ModePage.DEXCPT);
            default -> ModePage.of(code, 0);
        };
    }

    /** Returns the changeable flags of the Control page that hosts have set. */
    private static int selectedControlFlags(LogicalUnit unit) {
        return (unit.usesDescriptorSense() ? ModePage.D_SENSE : 0) | (unit.isSoftwareProtected() ? ModePage.SWP : 0);
    }

    /** Checks the whole parameter list of a MODE SELECT, and only then applies it. */
    static void modeSelect(ScsiCommand command) {
        Cdb cdb = command.cdb();
        MemorySegment list = command.parameterList();
        int headerLength = ModeParameters.headerLength(cdb);
        if (list.byteSize() == 0) {
            command.reply();
            return;
        } else if (list.byteSize() < headerLength) {
            command.replyError(Sense.PARAMETER_LIST_LENGTH_ERROR);
            return;
        }
        int descriptorLength = ModeParameters.blockDescriptorLength(cdb, list);
        int pagesAt = headerLength + descriptorLength;
        if (pagesAt > list.byteSize()) {
            command.replyError(Sense.PARAMETER_LIST_LENGTH_ERROR);
        } else if (pagesAt < list.byteSize() && !ModeParameters.pageFormat(cdb)) {
            command.replyInvalidField(ModeParameters.FLAGS_INDEX);
        } else if (!keepsBlockSize(list.asSlice(headerLength, descriptorLength), command.unit())) {
            command.replyError(Sense.INVALID_FIELD_IN_PARAMETER_LIST);
        } else {
            selectPages(command, list.asSlice(pagesAt));
        }
    }

    /** Returns whether the block descriptor is absent or has the present block size, which hosts cannot change. */
    private static boolean keepsBlockSize(MemorySegment descriptor, LogicalUnit unit) {
        return descriptor.byteSize() == 0 || ModeParameters.hasBlockLength(descriptor, unit.blockSize());
    }

    /**
     * Checks every mode page of a MODE SELECT, and then applies the last Control page among them. A change raises a
     * unit attention for the other hosts.
     */
    private static void selectPages(ScsiCommand command, MemorySegment pages) {
        ModePage control = null;
        long at = 0;
        while (at < pages.byteSize()) {
            ModePage page = ModePage.decode(pages, at);
            if (page == null) {
                command.replyError(Sense.PARAMETER_LIST_LENGTH_ERROR);
                return;
            } else if (!isAllowed(command, page)) {
                command.replyError(Sense.INVALID_FIELD_IN_PARAMETER_LIST);
                return;
            }
            control = page.code() == ModePage.CONTROL ? page : control;
            at += page.length();
        }
        LogicalUnit unit = command.unit();
        if (control != null && unit.setControlMode(control.has(ModePage.D_SENSE), control.has(ModePage.SWP))) {
            command.nexus().target().raiseAttention(unit, Sense.MODE_PARAMETERS_CHANGED, command.nexus());
        }
        command.reply();
    }

    /** Returns whether a mode page that a host has sent is supported, and changes only bits that are changeable. */
    private static boolean isAllowed(ScsiCommand command, ModePage selected) {
        int code = selected.code();
        return PAGE_CODES.contains(code)
                && selected.differsOnlyIn(
                        page(command, code, ModeParameters.CHANGEABLE_VALUES),
                        page(command, code, ModeParameters.CURRENT_VALUES));
    }
}
