package io.blockwire.tools.doctor;

/** What one check has found. {@code remedy} is a shell command, or empty if all is well. */
record Finding(Level level, String text, String remedy) {
    enum Level {
        OK,
        /** It works, and could work better. */
        ADVICE,
        /** Something that is meant to be served cannot be. */
        PROBLEM
    }

    static Finding ok(String text) {
        return new Finding(Level.OK, text, "");
    }

    static Finding advice(String text, String remedy) {
        return new Finding(Level.ADVICE, text, remedy);
    }

    static Finding problem(String text, String remedy) {
        return new Finding(Level.PROBLEM, text, remedy);
    }

    /** A fault of something that nobody needs is only advice. */
    Finding softened(boolean needed) {
        return level == Level.PROBLEM && !needed ? advice(text, remedy) : this;
    }
}
