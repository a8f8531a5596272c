package io.blockwire.target.control;

import io.blockwire.target.config.ServiceConfig;
import io.blockwire.target.core.Attachment;
import io.blockwire.wire.text.SafeText;
import java.util.List;
import java.util.Set;
import java.util.SortedSet;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;

/**
 * A request to serve another layout.
 *
 * @param dryRun only list the changes
 * @param force take volumes from hosts that are attached
 * @param accepted the volumes, as {@code EXPORT/NUMBER}, for which the operator takes whatever is there now
 */
public record Reload(ServiceConfig service, boolean dryRun, boolean force, Set<String> accepted) {
    private static final int HOSTS_NAMED = 8;

    /**
     * One difference.
     *
     * @param hosts the attached hosts that it touches
     */
    public record Change(String text, SortedSet<String> hosts, boolean needsForce) {
        @Override
        public String toString() {
            int more = hosts.size() - HOSTS_NAMED;
            String touched = "; touches " + hosts.stream().limit(HOSTS_NAMED).collect(Collectors.joining(", "))
                    + (more > 0 ? " and " + more + " more" : "");
            return SafeText.printable(text + (hosts.isEmpty() ? "" : touched) + (needsForce ? "; needs --force" : ""));
        }
    }

    /**
     * {@code ended} are the controllers and sessions that it disconnects. {@code settled} completes when the volumes
     * that were removed have drained and are closed, with what went wrong in that.
     */
    public record Result(List<Change> changes, List<Attachment> ended, CompletableFuture<List<String>> settled) {}

    public static Reload to(ServiceConfig service) {
        return new Reload(service, false, false, Set.of());
    }
}
