package io.blockwire.tools.doctor;

/**
 * The result of one check of {@code blockwire doctor}. Immutable.
 *
 * @param remedy a shell command that fixes or investigates the finding; empty for {@link Level#OK}
 */
record Finding(Level level, String text, String remedy) {
    enum Level {
        OK,
        /** The target works, but could work better. */
        ADVICE,
        /** The target cannot serve something that is configured. */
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

    /** Returns this finding, with a problem downgraded to advice unless the faulty component is {@code needed}. */
    Finding asAdviceUnless(boolean needed) {
        return level == Level.PROBLEM && !needed ? advice(text, remedy) : this;
    }
}
