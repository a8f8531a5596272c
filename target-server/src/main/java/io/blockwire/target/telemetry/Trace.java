package io.blockwire.target.telemetry;

import java.time.Instant;

/** The sink for the events that {@code blockwire trace} shows. Any thread except a poller may add events. */
public interface Trace {
    Trace NONE = _ -> {};

    /** What an event is about. A name in lower case is printed and stored, so it cannot change. */
    enum Kind {
        /** A start, reload or stop of the daemon. */
        DAEMON,
        /** A volume's change of state, or errors of its store. */
        VOLUME,
        /** A change of state of an NVMe controller or iSCSI session. */
        CONTROLLER,
        /** A change of state of one connection. */
        QUEUE,
        /** A slow command. */
        SLOW,
        /** A garbage collection, or another period in which the daemon did not run. */
        PAUSE,
        /** A log line about a peer or the fabric. */
        LOG;

        /** Returns the index of this kind's ring in the trace file. A flood of events overwrites only its own ring. */
        int ring() {
            return switch (this) {
                case DAEMON, VOLUME -> 0;
                case CONTROLLER, QUEUE -> 1;
                case SLOW, PAUSE -> 2;
                case LOG -> 3;
            };
        }
    }

    /** One event. A host, export or volume that does not apply is empty. Any of the strings may hold a peer's text. */
    record Event(Instant time, Kind kind, String host, String export, String volume, String text) {}

    void add(Event event);

    /** Adds an event that happens now, and that concerns no particular host or volume. */
    default void add(Kind kind, String text) {
        add(new Event(Instant.now(), kind, "", "", "", text));
    }
}
