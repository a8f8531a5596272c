package io.blockwire.initiator.core;

import io.blockwire.fabric.FabricException;
import io.blockwire.initiator.NamespaceInfo;
import io.blockwire.wire.Fields;
import io.blockwire.wire.Le;
import io.blockwire.wire.nvme.AnaLog;
import io.blockwire.wire.nvme.AsyncEvent;
import io.blockwire.wire.nvme.DiscoveryLog;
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

/** What a controller can be asked about its subsystem. Each call blocks. */
record AdminQueries(Controller controller) {
    private static final int NAMESPACES_PER_LIST = Identify.LENGTH / Integer.BYTES;

    /** Bounds on what a target can make us read. */
    private static final int MAX_ENTRIES = 1 << 16;

    private static final int DISCOVERY_ATTEMPTS = 10;

    /** The ids of the active namespaces, in rising order. */
    private List<Integer> namespaceIds() {
        List<Integer> ids = new ArrayList<>();
        for (int page = 0; ids.size() == page * NAMESPACES_PER_LIST && ids.size() < MAX_ENTRIES; page++) {
            MemorySegment list = controller.identify(Identify.CNS_ACTIVE_NAMESPACES, ids.isEmpty() ? 0 : ids.getLast());
            for (long at = 0; at < Identify.LENGTH && Le.get32(list, at) != 0; at += Integer.BYTES) {
                ids.add(Le.get32(list, at));
            }
        }
        return ids;
    }

    List<NamespaceInfo> usableNamespaces() {
        List<NamespaceInfo> all = new ArrayList<>();
        for (int nsid : namespaceIds()) {
            try {
                all.add(namespace(nsid));
            } catch (Namespace.Unusable e) {
                // It has gone since the list was read, or has a format that we cannot use.
            }
        }
        return all;
    }

    /** With {@code nsid} 0, the only one. */
    Namespace namespace(int nsid) {
        int chosen = nsid != 0 ? nsid : Host.onlyOne(namespaceIds(), "namespace");
        MemorySegment page = controller.identify(Identify.CNS_NAMESPACE, chosen);
        MemorySegment descriptors;
        try {
            descriptors = controller.identify(Identify.CNS_NAMESPACE_DESCRIPTORS, chosen);
        } catch (NvmeException e) {
            descriptors = Fields.zeroed(0); // before NVMe 1.3 there are none
        }
        return Namespace.decode(controller.nqn, chosen, page, descriptors, controller.info);
    }

    /** The ANA state of a namespace on this controller. Reading it lets the target send its next notices. */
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

    /** Lets the target send its next notice of a namespace. */
    void acknowledgeNamespaceChanges() {
        if ((controller.info.events() & AsyncEvent.NAMESPACE_CHANGE.bit()) != 0) {
            log(LogPage.CHANGED_NAMESPACES, 0, Identify.LENGTH);
        }
    }

    /** What a discovery controller lists. An entry with a wildcard address is taken to mean {@code askedAt}. */
    List<VolumeUri> subsystems(Address askedAt) {
        int record = DiscoveryLog.RECORD_LENGTH;
        for (int attempt = 0; attempt < DISCOVERY_ATTEMPTS; attempt++) {
            MemorySegment header = log(LogPage.DISCOVERY, 0, record);
            int count = Math.clamp(DiscoveryLog.count(header), 0, MAX_ENTRIES);
            Set<VolumeUri> found = new LinkedHashSet<>();
            // Piece by piece, since the count is only a claim.
            for (int done = 0; done < count * record; done += AdminQueue.BUFFER_BYTES) {
                log(LogPage.DISCOVERY, record + done, Math.min(count * record - done, AdminQueue.BUFFER_BYTES))
                        .elements(MemoryLayout.sequenceLayout(record, ValueLayout.JAVA_BYTE))
                        .forEach(entry -> DiscoveryLog.decode(entry, askedAt).ifPresent(found::add));
            }
            if (DiscoveryLog.generation(log(LogPage.DISCOVERY, 0, record)) == DiscoveryLog.generation(header)) {
                return List.copyOf(found);
            }
        }
        throw new FabricException("the target's discovery log keeps changing; name the NQN in the URI");
    }

    private MemorySegment log(int id, int offset, int length) {
        MemorySegment page = Fields.zeroed(length);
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
