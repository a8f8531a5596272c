package io.blockwire.initiator.core;

import io.blockwire.fabric.FabricException;
import io.blockwire.initiator.NamespaceInfo;
import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.StructFields;
import io.blockwire.wire.nvme.AnaLog;
import io.blockwire.wire.nvme.AsyncEvent;
import io.blockwire.wire.nvme.DiscoveryLog;
import io.blockwire.wire.nvme.GetLbaStatus;
import io.blockwire.wire.nvme.Identify;
import io.blockwire.wire.nvme.LogPage;
import io.blockwire.wire.nvme.VolumeUri;
import io.blockwire.wire.text.Address;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/**
 * The Identify and Get Log Page queries that the host makes of a controller. It has no state of its own. Each call
 * blocks, on the thread that issues the controller's admin commands.
 */
record AdminQueries(Controller controller) {
    /**
     * The most namespaces, ANA groups or discovery entries to read, so that a faulty target cannot cause endless
     * reading.
     */
    private static final int MAX_ENTRIES = 1 << 16;

    private static final int DISCOVERY_ATTEMPTS = 10;

    /** Returns the NSIDs of the active namespaces, in ascending order. */
    private List<Integer> namespaceIds() {
        List<Integer> ids = new ArrayList<>();
        for (int page = 0; ids.size() == page * Identify.NAMESPACE_LIST_ENTRIES && ids.size() < MAX_ENTRIES; page++) {
            MemorySegment list = controller.identify(Identify.CNS_ACTIVE_NAMESPACES, ids.isEmpty() ? 0 : ids.getLast());
            for (long at = 0; at < Identify.LENGTH && LittleEndian.get32(list, at) != 0; at += Integer.BYTES) {
                ids.add(LittleEndian.get32(list, at));
            }
        }
        return ids;
    }

    List<NamespaceInfo> usableNamespaces() {
        List<NamespaceInfo> all = new ArrayList<>();
        for (int nsid : namespaceIds()) {
            try {
                all.add(namespace(nsid));
            } catch (Namespace.UnusableException e) {
                // Skip a namespace that was removed after the list was read, or that has an unsupported format.
            }
        }
        return all;
    }

    /** Identifies a namespace. An {@code nsid} of 0 selects the subsystem's only namespace. */
    Namespace namespace(int nsid) {
        int chosen = nsid != 0 ? nsid : Host.onlyOne(namespaceIds(), "namespace");
        MemorySegment page = controller.identify(Identify.CNS_NAMESPACE, chosen);
        MemorySegment descriptors;
        try {
            descriptors = controller.identify(Identify.CNS_NAMESPACE_DESCRIPTORS, chosen);
        } catch (NvmeException e) {
            descriptors = StructFields.zeroed(0); // controllers older than NVMe 1.3 have no descriptor list
        }
        return Namespace.decode(controller.nqn, chosen, page, descriptors, controller.info);
    }

    /** Returns a namespace's ANA state on this controller. Reading the ANA log also re-enables ANA change notices. */
    int anaState(Namespace namespace) {
        if (!controller.info.hasAna()) {
            return AnaLog.OPTIMIZED;
        }
        int length = AnaLog.maxLength(
                Math.clamp(
                        AnaLog.groups(log(LogPage.ANA | AnaLog.GROUPS_ONLY, 0, AnaLog.maxLength(0, 0))),
                        0,
                        MAX_ENTRIES),
                0);
        return AnaLog.state(log(LogPage.ANA | AnaLog.GROUPS_ONLY, 0, length), namespace.anaGroup());
    }

    /** Returns the first runs of allocated blocks at or after {@code lba}. */
    GetLbaStatus.Reply allocatedBlocks(int nsid, long lba) {
        int length = AdminQueue.BUFFER_BYTES;
        return GetLbaStatus.Reply.decode(controller
                .admin
                .execute("Get LBA Status", GetLbaStatus.request(nsid, lba, length), length)
                .data());
    }

    /** Reads the Changed Namespace List log, which allows the target to send its next namespace change notice. */
    void acknowledgeNamespaceChanges() {
        if ((controller.info.events() & AsyncEvent.NAMESPACE_CHANGE.bit()) != 0) {
            log(LogPage.CHANGED_NAMESPACES, 0, Identify.LENGTH);
        }
    }

    /** The NVM subsystems in a discovery log, and the other discovery subsystems that it refers to. */
    record Discovered(Set<VolumeUri> subsystems, Set<VolumeUri> referrals) {}

    /**
     * Reads the discovery log, and starts again if the log changes while it is read. An entry with
     * a wildcard address is given the address {@code askedAt}, at which the host reached the target.
     */
    Discovered discover(Address askedAt) {
        int record = DiscoveryLog.RECORD_LENGTH;
        for (int attempt = 0; attempt < DISCOVERY_ATTEMPTS; attempt++) {
            MemorySegment header = log(LogPage.DISCOVERY, 0, record);
            int count = Math.clamp(DiscoveryLog.count(header), 0, MAX_ENTRIES);
            Discovered found = new Discovered(new LinkedHashSet<>(), new LinkedHashSet<>());
            // Read one buffer at a time, so that a false entry count cannot cause a huge allocation.
            for (int done = 0; done < count * record; done += AdminQueue.BUFFER_BYTES) {
                log(LogPage.DISCOVERY, record + done, Math.min(count * record - done, AdminQueue.BUFFER_BYTES))
                        .elements(MemoryLayout.sequenceLayout(record, ValueLayout.JAVA_BYTE))
                        .forEach(entry -> {
                            DiscoveryLog.decode(entry, DiscoveryLog.Subtype.NVM, askedAt)
                                    .ifPresent(found.subsystems::add);
                            DiscoveryLog.decode(entry, DiscoveryLog.Subtype.REFERRAL, askedAt)
                                    .ifPresent(found.referrals::add);
                        });
            }
            if (DiscoveryLog.generation(log(LogPage.DISCOVERY, 0, record)) == DiscoveryLog.generation(header)) {
                return found;
            }
        }
        throw new FabricException("the target's discovery log keeps changing; name the NQN in the URI");
    }

    private MemorySegment log(int id, int offset, int length) {
        MemorySegment page = StructFields.zeroed(length);
        for (int done = 0; done < length; done += AdminQueue.BUFFER_BYTES) {
            int part = Math.min(length - done, AdminQueue.BUFFER_BYTES);
            page.asSlice(done)
                    .copyFrom(controller
                            .admin
                            .execute("Get Log Page", LogPage.request(id, offset + done, part), part)
                            .data());
        }
        return page;
    }
}
