package io.blockwire.target.nvme;

import io.blockwire.target.config.Limits;
import io.blockwire.wire.LittleEndian;
import io.blockwire.wire.StructFields;
import io.blockwire.wire.nvme.AsyncEvent;
import io.blockwire.wire.nvme.LogPage;
import io.blockwire.wire.nvme.Reservation;
import io.blockwire.wire.nvme.Sqe;
import io.blockwire.wire.nvme.Status;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Deque;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.stream.Stream;

/**
 * What a controller has to tell its host, and the requests that it holds for doing so. An event is reported once,
 * and not again until the host has read its log page.
 */
final class AsyncEvents {
    private static final int NAMESPACES_IN_LOG = 1024;

    /** The Asynchronous Event Configuration feature. */
    private int enabled;

    private final Deque<NvmeCommand> requests = new ArrayDeque<>();
    private final Set<AsyncEvent> pending = EnumSet.noneOf(AsyncEvent.class);
    private final Set<AsyncEvent> masked = EnumSet.noneOf(AsyncEvent.class);
    private final SortedSet<Integer> changedNamespaces = new TreeSet<>();
    private final Deque<Notice> notices = new ArrayDeque<>();

    /** The Reservation Notification Mask feature, by namespace. */
    private final Map<Integer, Integer> noticeMasks = new HashMap<>();

    private long noticeCount;
    private long anaChanges;

    private record Notice(long count, int type, int nsid) {}

    /** False if the host has all the requests that it may. */
    boolean hold(NvmeCommand request) {
        if (requests.size() == Limits.ASYNC_EVENT_REQUESTS) {
            return false;
        }
        requests.add(request);
        deliver();
        return true;
    }

    /** False if no request has that id. */
    boolean abort(int cid) {
        Optional<NvmeCommand> named =
                requests.stream().filter(request -> request.cid() == cid).findFirst();
        named.ifPresent(request -> {
            requests.remove(request);
            request.finish(Reply.error(Status.ABORT_REQUESTED));
        });
        return named.isPresent();
    }

    /** Drops the requests without a completion, and forgets all that was set or pending. */
    void reset() {
        requests.forEach(NvmeCommand::abortSilently);
        Stream.of(requests, pending, masked, changedNamespaces, notices).forEach(Collection::clear);
        noticeMasks.clear();
        enabled = 0;
    }

    int enabled() {
        return enabled;
    }

    /** What happened before is reported too: a host reads its logs first, and enables events later. */
    void enable(int bits) {
        enabled = bits;
        deliver();
    }

    void raise(AsyncEvent event) {
        pending.add(event);
        deliver();
    }

    private void deliver() {
        for (AsyncEvent event : AsyncEvent.values()) {
            boolean wanted = (enabled & event.bit()) == event.bit() && !masked.contains(event);
            if (wanted && !requests.isEmpty() && pending.remove(event)) {
                masked.add(event);
                requests.remove().finish(Reply.value(event.result()));
            }
        }
    }

    /** The host has read a log page. With {@code retain} its event stays as it is. */
    void onRead(int logPage, boolean retain, boolean fromStart) {
        if (logPage == LogPage.RESERVATION_NOTIFICATION) {
            notices.poll();
        } else if (logPage == LogPage.CHANGED_NAMESPACES && !retain) {
            changedNamespaces.clear();
        }
        for (AsyncEvent event : AsyncEvent.values()) {
            if (event.logPage() == logPage && !retain) {
                masked.remove(event);
                // A host that reads in pieces may have had the first before the change.
                if (event == AsyncEvent.RESERVATION_NOTIFICATION ? notices.isEmpty() : fromStart) {
                    pending.remove(event);
                }
            }
        }
        deliver();
    }

    void onNamespacesChanged(Set<Integer> nsids) {
        if (!nsids.isEmpty()) {
            anaChanges++;
            changedNamespaces.addAll(nsids);
            raise(AsyncEvent.NAMESPACE_CHANGE);
        }
    }

    MemorySegment changedNamespacesLog() {
        MemorySegment page = StructFields.zeroed(NAMESPACES_IN_LOG * Integer.BYTES);
        long at = 0;
        for (int nsid : changedNamespaces.size() > NAMESPACES_IN_LOG ? Set.of(Sqe.ALL_NAMESPACES) : changedNamespaces) {
            LittleEndian.put32(page, at, nsid);
            at += Integer.BYTES;
        }
        return page;
    }

    void onAnaChange() {
        anaChanges++;
        raise(AsyncEvent.ANA_CHANGE);
    }

    long anaChanges() {
        return anaChanges;
    }

    int noticeMask(int nsid) {
        return noticeMasks.getOrDefault(nsid, 0);
    }

    void setNoticeMask(int nsid, int mask) {
        noticeMasks.put(nsid, mask);
    }

    /** A notice's type is also its bit in the mask. When one is lost, the last one's count shows the gap. */
    void onReservationNotice(int type, int nsid) {
        if ((noticeMask(nsid) & 1 << type) != 0) {
            return;
        }
        Notice notice = notices.size() < Limits.LOG_ENTRIES ? new Notice(0, type, nsid) : notices.removeLast();
        notices.add(new Notice(++noticeCount, notice.type, notice.nsid));
        raise(AsyncEvent.RESERVATION_NOTIFICATION);
    }

    MemorySegment reservationNoticeLog() {
        Notice oldest = Objects.requireNonNullElse(notices.peek(), new Notice(0, 0, 0));
        return Reservation.notificationLog(oldest.count, oldest.type, Math.max(0, notices.size() - 1), oldest.nsid);
    }
}
