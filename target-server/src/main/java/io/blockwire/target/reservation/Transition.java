package io.blockwire.target.reservation;

import static java.util.Objects.requireNonNull;

import io.blockwire.target.config.Limits;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One host's request, worked out on a copy of the state. NVMe 1.4 (8.8) and SPC-4 have the same rules. */
public final class Transition {
    /** How a request ended. Unless it is {@link #DONE}, nothing has changed. */
    public enum Verdict {
        DONE,
        CONFLICT,
        INVALID,
        TOO_MANY_REGISTRANTS,
        NOT_SAVED,
        GONE
    }

    /** What another host is told. */
    public enum Notice {
        REGISTRATION_PREEMPTED,
        RESERVATION_RELEASED,
        RESERVATION_PREEMPTED
    }

    /** The state after a request, and its answer. */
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

    private Transition(ReservationState before, String host) {
        this.before = before;
        this.host = host;
        keys = new LinkedHashMap<>(before.keys());
        generation = before.generation();
        type = before.type();
        holder = before.holder();
        persistent = before.persistent();
        legacyHolder = before.legacyHolder();
    }

    public static Effect of(ReservationState before, String host, Function<Transition, Verdict> request) {
        return new Transition(before, host).judge(request);
    }

    /** The two kinds of reservation exclude each other, whoever asks. */
    private Effect judge(Function<Transition, Verdict> request) {
        Verdict asked = request.apply(this);
        ReservationState after = new ReservationState(generation, keys, type, holder, persistent, legacyHolder);
        Verdict verdict = legacyHolder.isEmpty() || after.lasting().equals(before.lasting()) ? asked : Verdict.CONFLICT;
        return verdict == Verdict.DONE
                ? new Effect(after, new Reservations.Result(verdict, notices))
                : new Effect(before, new Reservations.Result(verdict, Map.of()));
    }

    /** RESERVE. While there are registrants it takes nothing, and succeeds only for one that may write anyway. */
    public Verdict reserveAll() {
        if (!keys.isEmpty() || before.shutsOut(host)) {
            return type != null && before.allows(host, true) ? Verdict.DONE : Verdict.CONFLICT;
        }
        legacyHolder = host;
        return Verdict.DONE;
    }

    /** RELEASE, which does nothing for a host that has not reserved. */
    public Verdict releaseAll() {
        if (!keys.isEmpty()) {
            return reserveAll();
        }
        legacyHolder = legacyHolder.equals(host) ? "" : legacyHolder;
        return Verdict.DONE;
    }

    /** A reset ends any host's RESERVE. */
    public Verdict reset() {
        legacyHolder = "";
        return Verdict.DONE;
    }

    public boolean isRegistered() {
        return keys.containsKey(host);
    }

    /** Whether the host is registered with this key. The requests that take no key leave this check to the caller. */
    public boolean hasKey(long key) {
        return Long.valueOf(key).equals(keys.get(host));
    }

    public Verdict setPersistent(boolean value) {
        persistent = value;
        return Verdict.DONE;
    }

    public Verdict register(long key) {
        return keys.containsKey(host) && !hasKey(key) ? Verdict.CONFLICT : setKey(key);
    }

    /** Registers the host if it is not. */
    public Verdict setKey(long key) {
        if (key == 0) {
            return Verdict.INVALID; // to a preempt, 0 means all keys
        } else if (!keys.containsKey(host) && keys.size() >= Limits.REGISTRANTS) {
            return Verdict.TOO_MANY_REGISTRANTS;
        }
        keys.put(host, key);
        return counted();
    }

    public Verdict unregister() {
        if (keys.remove(host) == null) {
            return Verdict.CONFLICT;
        }
        if (holder.equals(host) || keys.isEmpty()) {
            dropReservation();
        }
        return counted();
    }

    public Verdict acquire(ReservationType wanted) {
        if (type != null && (type != wanted || !before.isHeldBy(host))) {
            return Verdict.CONFLICT;
        }
        reserve(wanted);
        return Verdict.DONE;
    }

    /** The type matters only if it takes the reservation over. */
    public Verdict preempt(long key, @Nullable ReservationType wanted) {
        ReservationType old = type;
        boolean takesOver =
                old != null && (old.isHeldByAll() ? key == 0 : Long.valueOf(key).equals(keys.get(holder)));
        if (!takesOver && !keys.containsValue(key)) {
            return key == 0 ? Verdict.INVALID : Verdict.CONFLICT;
        } else if (takesOver && wanted == null) {
            return Verdict.INVALID;
        }
        before.keys().forEach((other, itsKey) -> {
            if ((key == 0 || itsKey == key) && !(takesOver && other.equals(host))) {
                keys.remove(other);
                tell(other, Notice.REGISTRATION_PREEMPTED);
            }
        });
        if (takesOver) {
            reserve(requireNonNull(wanted));
            if (wanted != old) {
                tellRegistrants(Notice.RESERVATION_RELEASED);
            }
        } else if (keys.isEmpty()) {
            dropReservation();
        }
        return counted();
    }

    /** A registrant that holds nothing may ask, to no effect. */
    public Verdict release(@Nullable ReservationType named) {
        if (!before.isHeldBy(host)) {
            return Verdict.DONE;
        } else if (named != type) {
            return Verdict.INVALID;
        }
        dropReservation();
        return Verdict.DONE;
    }

    public Verdict clear() {
        tellRegistrants(Notice.RESERVATION_PREEMPTED);
        keys.clear();
        dropReservation();
        return counted();
    }

    private void reserve(ReservationType wanted) {
        type = wanted;
        holder = wanted.isHeldByAll() ? "" : host;
    }

    private void dropReservation() {
        if (type != null && type.admitsRegistrants()) {
            tellRegistrants(Notice.RESERVATION_RELEASED);
        }
        type = null;
        holder = "";
    }

    private void tellRegistrants(Notice notice) {
        keys.keySet().forEach(other -> tell(other, notice));
    }

    private void tell(String other, Notice notice) {
        if (!other.equals(host)) {
            notices.put(other, notice);
        }
    }

    private Verdict counted() {
        generation++;
        return Verdict.DONE;
    }
}
