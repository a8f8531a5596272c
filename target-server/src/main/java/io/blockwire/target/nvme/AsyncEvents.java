package io.blockwire.target.nvme;

import io.blockwire.target.config.Limits;
import io.blockwire.wire.nvme.AsyncEvent;
import io.blockwire.wire.nvme.LogPage;
import io.blockwire.wire.nvme.Reservation;
import io.blockwire.wire.nvme.Status;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Deque;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.stream.Stream;

/**
 * A controller's asynchronous events, its outstanding Asynchronous Event Requests, and the contents of the log pages
 * that the events refer to (NVMe 1.4, "Asynchronous Event Request command"). A reported event is masked until the host
 * reads its log page. The conductor (control-plane) thread owns it.
 */
final class AsyncEvents {
    /** The value of the Asynchronous Event Configuration feature, which has a bit for each enabled event. */
    private int enabled;

    private final Deque<NvmeCommand> requests = new ArrayDeque<>();

    /** The events that have occurred and have not been reported. */
    private final Set<AsyncEvent> pending = EnumSet.noneOf(AsyncEvent.class);

    /** The events that have been reported, and whose log page the host has not read since. */
    private final Set<AsyncEvent> masked = EnumSet.noneOf(AsyncEvent.class);

    private final SortedSet<Integer> changedNamespaces = new TreeSet<>();

    /** The reservation notifications that the host has not read, oldest first. */
    private final Deque<Notification> notifications = new ArrayDeque<>();

    /** The value of the Reservation Notification Mask feature, by NSID. */
    private final Map<Integer, Integer> notificationMasks = new HashMap<>();

    /** The Log Page Count of the newest reservation notification. */
    private long notificationCount;

    private long anaChangeCount;

    private record Notification(long count, int type, int nsid) {}

    /**
     * Keeps an Asynchronous Event Request until there is an event to report. Returns false if the limit on requests is
     * reached.
     */
    boolean addRequest(NvmeCommand request) {
        if (requests.size() == Limits.ASYNC_EVENT_REQUESTS) {
            return false;
        }
        requests.add(request);
        deliver();
        return true;
    }

    /** Aborts the Asynchronous Event Request with that command identifier. Returns false if there is none. */
    boolean abortRequest(int cid) {
        Optional<NvmeCommand> match =
                requests.stream().filter(request -> request.cid() == cid).findFirst();
        match.ifPresent(request -> {
            requests.remove(request);
            request.finish(CommandReply.error(Status.ABORT_REQUESTED));
        });
        return match.isPresent();
    }

    /**
     * Drops the Asynchronous Event Requests without completing them, and clears the pending events, the logs and the
     * settings.
     */
    void reset() {
        requests.forEach(NvmeCommand::finishWithoutCompletion);
        Stream.of(requests, pending, masked, changedNamespaces, notifications).forEach(Collection::clear);
        notificationMasks.clear();
        enabled = 0;
    }

    int enabled() {
        return enabled;
    }

    /**
     * Sets which events are enabled. Events that occurred earlier are reported too, because a host reads its log pages
     * first and enables events afterwards.
     */
    void enable(int bits) {
        enabled = bits;
        deliver();
    }

    void raise(AsyncEvent event) {
        pending.add(event);
        deliver();
    }

    /**
     * Reports each pending event that is enabled and not masked, by completing an Asynchronous Event Request, until no
     * request is left.
     */
    private void deliver() {
        for (AsyncEvent event : AsyncEvent.values()) {
            boolean reportable = (enabled & event.bit()) == event.bit() && !masked.contains(event);
            if (reportable && !requests.isEmpty() && pending.remove(event)) {
                masked.add(event);
                requests.remove().finish(CommandReply.value(event.result()));
            }
        }
    }

    /**
     * Clears and unmasks the event of a log page that the host has read.
     *
     * @param retain the command's Retain Asynchronous Event (RAE) bit, which leaves the event as it is
     * @param fromStart whether the host read the page from offset 0
     */
    void onLogPageRead(int logPage, boolean retain, boolean fromStart) {
        if (logPage == LogPage.RESERVATION_NOTIFICATION) {
            notifications.poll();
        } else if (logPage == LogPage.CHANGED_NAMESPACES && !retain) {
            changedNamespaces.clear();
        }
        for (AsyncEvent event : AsyncEvent.values()) {
            if (event.logPage() == logPage && !retain) {
                masked.remove(event);
                // Reading a later part of a page leaves the event pending, because the host may have read the first
                // part before the change.
                if (event == AsyncEvent.RESERVATION_NOTIFICATION ? notifications.isEmpty() : fromStart) {
                    pending.remove(event);
                }
            }
        }
        deliver();
    }

    void onNamespacesChanged(Set<Integer> nsids) {
        if (!nsids.isEmpty()) {
            anaChangeCount++;
            changedNamespaces.addAll(nsids);
            raise(AsyncEvent.NAMESPACE_CHANGE);
        }
    }

    MemorySegment changedNamespacesLog() {
        return LogPage.changedNamespaces(List.copyOf(changedNamespaces));
    }

    void onAnaChange() {
        anaChangeCount++;
        raise(AsyncEvent.ANA_CHANGE);
    }

    long anaChangeCount() {
        return anaChangeCount;
    }

    int notificationMask(int nsid) {
        return notificationMasks.getOrDefault(nsid, 0);
    }

    void setNotificationMask(int nsid, int mask) {
        notificationMasks.put(nsid, mask);
    }

    /**
     * Queues a reservation notification, unless the host has masked its type for that namespace. If the queue is full,
     * the notification is dropped, and the Log Page Count of the last queued notification is raised, so that the host
     * sees from the gap that some were lost.
     */
    void onReservationNotification(int type, int nsid) {
        if ((notificationMask(nsid) & 1 << type) != 0) {
            return;
        }
        Notification last = notifications.size() < Limits.LOG_ENTRIES
                ? new Notification(0, type, nsid)
                : notifications.removeLast();
        notifications.add(new Notification(++notificationCount, last.type, last.nsid));
        raise(AsyncEvent.RESERVATION_NOTIFICATION);
    }

    /** Builds the Reservation Notification log page, which describes the oldest unread notification. */
    MemorySegment reservationNotificationLog() {
        Notification oldest = Objects.requireNonNullElse(notifications.peek(), new Notification(0, 0, 0));
        return Reservation.notificationLog(
                oldest.count, oldest.type, Math.max(0, notifications.size() - 1), oldest.nsid);
    }
}
