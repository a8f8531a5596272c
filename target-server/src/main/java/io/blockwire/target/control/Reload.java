package io.blockwire.target.control;

import io.blockwire.target.config.ServiceConfig;
import io.blockwire.target.core.HostAttachment;
import io.blockwire.wire.text.SafeText;
import java.util.List;
import java.util.Set;
import java.util.SortedSet;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;

/**
 * A request to a running target to serve a new configuration. Immutable.
 *
 * @param dryRun whether only to list the changes and check that the new volumes can be opened
 * @param force whether to make changes that take a volume, or write access, from an attached host
 * @param accepted the volumes, as {@code EXPORT/NUMBER}, to serve even if their store has changed or has lost writes
 */
public record Reload(ServiceConfig service, boolean dryRun, boolean force, Set<String> accepted) {
    /** The text of a change names this many hosts and counts the rest, so that it stays one readable line. */
    private static final int MAX_HOSTS_NAMED = 8;

    /**
     * One change, with its effect on the hosts that are attached now.
     *
     * @param hosts the names of the attached hosts that the change affects
     * @param needsForce whether the change is refused unless the request has {@code force}
     */
    public record Change(io.blockwire.target.control.Change change, SortedSet<String> hosts, boolean needsForce) {
        /** Returns the change and the affected hosts as one printable line. */
        public String describe() {
            int more = hosts.size() - MAX_HOSTS_NAMED;
            String affected = (hosts.size() == 1 ? "; affects attached host " : "; affects attached hosts ")
                    + hosts.stream().limit(MAX_HOSTS_NAMED).collect(Collectors.joining(", "))
                    + (more > 0 ? " and " + more + " more" : "");
            return SafeText.printable(change + (hosts.isEmpty() ? "" : affected));
        }

        @Override
        public String toString() {
            return describe() + (needsForce ? "; needs --force" : "");
        }
    }

    /**
     * What a reload has done or, in a dry run, would do.
     *
     * @param disconnected the NVMe controllers and iSCSI sessions that the reload disconnects
     * @param drained completes when the removed volumes have drained and are closed. Its result has a line for each
     *     problem in closing those volumes, or in reopening their stores for other volumes
     */
    public record Result(
            List<Change> changes, List<HostAttachment> disconnected, CompletableFuture<List<String>> drained) {}
}
