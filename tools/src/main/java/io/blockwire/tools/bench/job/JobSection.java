package io.blockwire.tools.bench.job;

import java.util.List;
import java.util.stream.Stream;

/**
 * One job as written in a job file or on the command line, before its options are interpreted. Only the parser adds to
 * it.
 *
 * @param inherited the global options that precede the job
 * @param own the options in the job's own section
 * @param impliedStonewall whether the job waits for all earlier jobs, because it starts a new job file
 */
public record JobSection(
        String name, List<OptionAssignment> inherited, List<OptionAssignment> own, boolean impliedStonewall) {
    /** Returns the inherited options and then the job's own, so that a later option overrides an earlier option. */
    public Stream<OptionAssignment> settings() {
        return Stream.concat(inherited.stream(), own.stream());
    }
}
