package io.blockwire.target.telemetry;

import java.time.Instant;

/** Where the target records what happened to it. Any thread but a poller may add to it. */
public interface Trace {
    Trace NONE = _ -> {};

    /** What an event is about. Its name in lower case is printed and stored. */
    enum Kind {
        DAEMON,
        VOLUME,
        CONTROLLER,
        QUEUE,
        SLOW,
        PAUSE,
        /** A line of the log about a peer or the fabric. */
        LOG;

        /** Where it is kept, so that a flood of one sort pushes out nothing of another. */
        int ring() {
            return switch (this) {
                case DAEMON, VOLUME -> 0;
                case CONTROLLER, QUEUE -> 1;
                case SLOW, PAUSE -> 2;
                case LOG -> 3;
            };
        }
    }

    /** What it does not concern is empty. Any of its text may be a peer's. */
    record Event(Instant time, Kind kind, String host, String export, String volume, String text) {}

    void add(Event event);

    /** Now, and about no host or volume. */
    default void add(Kind kind, String text) {
        add(new Event(Instant.now(), kind, "", "", "", text));
    }
}
