package io.blockwire.target.reservation;

import static java.util.Objects.requireNonNull;

import io.blockwire.target.config.Limits;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * One host's reservation request, evaluated on a copy of the {@link ReservationState}. It implements the rules that
 * NVMe 1.4 (section 8.8, "Reservations") and SPC-4 ("Reservations") have in common, and SPC-2's RESERVE and RELEASE. It
 * is used once, by one thread.
 */
public final class ReservationTransition {
    /** The result of a request. Unless it is {@link #SUCCESS} or {@link #UNAVAILABLE}, nothing has changed. */
    public enum Status {
        SUCCESS,
        /** A reservation conflict. */
        CONFLICT,
        /** The reservation key or the reservation type is not valid for this kind of request. */
        INVALID,
        TOO_MANY_REGISTRANTS,
        /** The new state could not be written to the state folder. */
        NOT_SAVED,
        /**
         * The volume is being removed, or this gateway has lost its lease on the Ceph image. In the second case the
         * change may have been stored all the same.
         */
        UNAVAILABLE
    }

    /**
     * What a request has done to another host. That host is told through an NVMe reservation notification or a SCSI
     * unit attention. The constants' names are stored in Ceph, so they must not change.
     */
    public enum Notice {
        REGISTRATION_PREEMPTED,
        RESERVATION_RELEASED,
        RESERVATION_PREEMPTED
    }

    /** The state after a request, and the request's result. */
    public record Effect(ReservationState state, Reservations.Result result) {}

    private final ReservationState before;
    private final String host;
    private final Map<String, Long> keys;
    private final Map<String, Notice> notices = new LinkedHashMap<>();
    private int generation;
    private @Nullable ReservationType type;
    private String holder;
    private boolean persistent;
    private String legacyHolder;
    private boolean restored;

    private ReservationTransition(ReservationState before, String host) {
        this.before = before;
        this.host = host;
        keys = new LinkedHashMap<>(before.keys());
        generation = before.generation();
        type = before.type();
        holder = before.holder();
        persistent = before.persistent();
        legacyHolder = before.legacyHolder();
    }

    /** Evaluates a host's request against a state. */
    public static Effect of(ReservationState before, String host, Function<ReservationTransition, Status> request) {
        return new ReservationTransition(before, host).evaluate(request);
    }

    /**
     * Runs the request. While any host holds an SPC-2 RESERVE, a change to the persistent reservation or the
     * registrations is a conflict.
     */
    private Effect evaluate(Function<ReservationTransition, Status> request) {
        Status requested = request.apply(this);
        ReservationState after = new ReservationState(generation, keys, type, holder, persistent, legacyHolder);
        Status status = legacyHolder.isEmpty()
                        || restored
                        || after.withoutLegacyHolder().equals(before.withoutLegacyHolder())
                ? requested
                : Status.CONFLICT;
        return status == Status.SUCCESS
                ? new Effect(after, new Reservations.Result(status, notices))
                : new Effect(before, new Reservations.Result(status, Map.of()));
    }

    /** Replaces the whole state with that of the same volume in another storage, for a move. No host is notified. */
    public Status restore(ReservationState state) {
        keys.clear();
        keys.putAll(state.keys());
        generation = state.generation();
        type = state.type();
        holder = state.holder();
        persistent = state.persistent();
        legacyHolder = state.legacyHolder();
        restored = true;
        return Status.SUCCESS;
    }

    /**
     * Handles SPC-2's RESERVE. While any host is registered for persistent reservations, it reserves nothing, and
     * succeeds only for a host that the persistent reservation allows to write (SPC-4, "Exceptions to SPC-2 RESERVE and
     * RELEASE behavior").
     */
    public Status legacyReserve() {
        if (!keys.isEmpty() || before.isLegacyReservedByAnother(host)) {
            return type != null && before.allows(host, true) ? Status.SUCCESS : Status.CONFLICT;
        }
        legacyHolder = host;
        return Status.SUCCESS;
    }

    /**
     * Handles SPC-2's RELEASE, which does nothing for a host that has not reserved. While any host is registered for
     * persistent reservations, RELEASE changes nothing and returns the status that RESERVE would.
     */
    public Status legacyRelease() {
        if (!keys.isEmpty()) {
            return legacyReserve();
        }
        legacyHolder = legacyHolder.equals(host) ? "" : legacyHolder;
        return Status.SUCCESS;
    }

    /** Ends any host's SPC-2 RESERVE, as a logical unit reset or target reset does. */
    public Status reset() {
        legacyHolder = "";
        return Status.SUCCESS;
    }

    public boolean isRegistered() {
        return keys.containsKey(host);
    }

    /**
     * Returns true if the host is registered with this reservation key. The other methods do not check the host's key,
     * so their caller must.
     */
    public boolean hasKey(long key) {
        return Long.valueOf(key).equals(keys.get(host));
    }

    public Status setPersistent(boolean value) {
        persistent = value;
        return Status.SUCCESS;
    }

    /** Registers the host. It is a conflict if the host is already registered with another key. */
    public Status register(long key) {
        return keys.containsKey(host) && !hasKey(key) ? Status.CONFLICT : setKey(key);
    }

    /** Replaces the host's reservation key, or registers the host if it has none. */
    public Status setKey(long key) {
        if (key == 0) {
            return Status.INVALID; // key 0 is reserved: in a preempt it means all keys
        } else if (!keys.containsKey(host) && keys.size() >= Limits.REGISTRANTS) {
            return Status.TOO_MANY_REGISTRANTS;
        }
        keys.put(host, key);
        return incrementGeneration();
    }

    /** Unregisters the host, and releases the reservation if the host was its only holder. */
    public Status unregister() {
        if (keys.remove(host) == null) {
            return Status.CONFLICT;
        }
        if (holder.equals(host) || keys.isEmpty()) {
            dropReservation();
        }
        return incrementGeneration();
    }

    /** Takes the reservation. A holder may repeat the request with the same type. */
    public Status acquire(ReservationType newType) {
        if (type != null && (type != newType || !before.isHeldBy(host))) {
            return Status.CONFLICT;
        }
        reserve(newType);
        return Status.SUCCESS;
    }

    /**
     * Unregisters the hosts whose reservation key is {@code key}. If the holder has that key, the requesting host also
     * takes over the reservation. Key 0 preempts a reservation that all registrants hold. {@code newType} matters only
     * for a takeover.
     */
    public Status preempt(long key, @Nullable ReservationType newType) {
        ReservationType oldType = type;
        boolean takesOver = oldType != null
                && (oldType.isHeldByAllRegistrants()
                        ? key == 0
                        : Long.valueOf(key).equals(keys.get(holder)));
        if (!takesOver && !keys.containsValue(key)) {
            return key == 0 ? Status.INVALID : Status.CONFLICT;
        } else if (takesOver && newType == null) {
            return Status.INVALID;
        }
        before.keys().forEach((other, otherKey) -> {
            if ((key == 0 || otherKey == key) && !(takesOver && other.equals(host))) {
                keys.remove(other);
                addNotice(other, Notice.REGISTRATION_PREEMPTED);
            }
        });
        if (takesOver) {
            reserve(requireNonNull(newType));
            if (newType != oldType) {
                notifyRegistrants(Notice.RESERVATION_RELEASED);
            }
        } else if (keys.isEmpty()) {
            dropReservation();
        }
        return incrementGeneration();
    }

    /** Releases the reservation. For a registrant that is not a holder, it succeeds and does nothing. */
    public Status release(@Nullable ReservationType releasedType) {
        if (!before.isHeldBy(host)) {
            return Status.SUCCESS;
        } else if (releasedType != type) {
            return Status.INVALID;
        }
        dropReservation();
        return Status.SUCCESS;
    }

    /** Removes the reservation and all registrations. */
    public Status clear() {
        notifyRegistrants(Notice.RESERVATION_PREEMPTED);
        keys.clear();
        dropReservation();
        return incrementGeneration();
    }

    private void reserve(ReservationType newType) {
        type = newType;
        holder = newType.isHeldByAllRegistrants() ? "" : host;
    }

    private void dropReservation() {
        if (type != null && type.allowsAllRegistrants()) {
            notifyRegistrants(Notice.RESERVATION_RELEASED);
        }
        type = null;
        holder = "";
    }

    private void notifyRegistrants(Notice notice) {
        keys.keySet().forEach(other -> addNotice(other, notice));
    }

    private void addNotice(String other, Notice notice) {
        if (!other.equals(host)) {
            notices.put(other, notice);
        }
    }

    private Status incrementGeneration() {
        generation++;
        return Status.SUCCESS;
    }
}
