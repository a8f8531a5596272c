package io.blockwire.target.telemetry;

import java.time.Instant;

/** The sink for the events that {@code blockwire trace} shows. Any thread except a poller may add events. */
public interface Trace {
    Trace NONE = _ -> {};

    /** What an event is about. A constant's name, in lower case, is printed and stored, so it cannot change. */
    enum Kind {
        /** An event about a start, reload or stop of the daemon. */
        DAEMON,
        /** An event about a volume: it went online or offline, its path state changed, or its store had an error. */
        VOLUME,
        /** An event about a change of state of an NVMe controller or iSCSI session. */
        CONTROLLER,
        /** An event about a change of state of one connection. */
        QUEUE,
        /** An event about a slow I/O command. */
        SLOW,
        /** An event about a garbage collection, or another period in which the daemon did not run. */
        PAUSE,
        /** An event that copies a log line about a peer or the fabric. */
        LOG;

        /**
         * Returns the index of the trace file's ring buffer for this kind of event. With separate rings, a flood of one
         * kind cannot overwrite the events in the other rings.
         */
        int ring() {
            return switch (this) {
                case DAEMON, VOLUME -> 0;
                case CONTROLLER, QUEUE -> 1;
                case SLOW, PAUSE -> 2;
                case LOG -> 3;
            };
        }
    }

    /**
     * One event. {@code host}, {@code export} and {@code volume} are empty if they do not apply. Any of the strings may
     * hold text that a remote peer sent.
     */
    record Event(Instant time, Kind kind, String host, String export, String volume, String text) {}

    void add(Event event);

    /** Adds an event that happens now, and that concerns no particular host or volume. */
    default void add(Kind kind, String text) {
        add(new Event(Instant.now(), kind, "", "", "", text));
    }
}
