package io.blockwire.target.managed;

import io.blockwire.target.config.Export;
import io.blockwire.target.config.Limits;
import io.blockwire.target.config.ServiceConfig;
import io.blockwire.target.error.ErrorCode;
import io.blockwire.target.error.TargetException;
import java.util.HashSet;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Shares a target's export names and its limit on volumes between the configuration and the managed volumes. The
 * configuration comes first: a managed volume whose name it has, as after a change on another gateway, is not served.
 * Thread-safe.
 */
final class ExportNames {
    private static final String TOO_MANY =
            "the target has " + Limits.VOLUMES + " volumes or exports, and can have no more";

    private final Set<String> managed = new HashSet<>();
    private Set<String> configured = Set.of();
    private int configuredCount;

    /** Sets the exports of the configuration. During a reload, those of both the old and the new one count. */
    synchronized void setConfigured(ServiceConfig old, ServiceConfig next) {
        configured = Stream.of(old, next)
                .distinct()
                .flatMap(service -> service.exports().stream())
                .flatMap(VolumeNames::keysTakenBy)
                .collect(Collectors.toSet());
        configuredCount = Math.max(countOf(old), countOf(next));
    }

    private static int countOf(ServiceConfig service) {
        return (int) Math.max(service.exports().size(), service.volumes().count());
    }

    /** Throws if a new configuration's exports would take a served volume's name or its place. */
    synchronized void checkRoomFor(ServiceConfig next) {
        for (Export export : next.exports()) {
            if (VolumeNames.keysTakenBy(export).anyMatch(managed::contains)) {
                throw new TargetException(
                        ErrorCode.NAME_TAKEN,
                        "export " + export.name() + " has the name, NQN or IQN of a managed volume; give it another");
            }
        }
        if (countOf(next) + managed.size() > Limits.VOLUMES) {
            throw new TargetException(ErrorCode.EXHAUSTED, TOO_MANY);
        }
    }

    /** Throws unless a new managed volume could be served under this key. */
    synchronized void checkFree(String key, String name) {
        if (configured.contains(key)) {
            throw taken(name);
        } else if (configuredCount + managed.size() >= Limits.VOLUMES) {
            throw new TargetException(ErrorCode.EXHAUSTED, TOO_MANY);
        }
    }

    /** The failure says nothing of who has the name, since the caller may not be allowed to know. */
    static TargetException taken(String name) {
        return new TargetException(
                ErrorCode.NAME_TAKEN, "the name " + name + ", or one with the same IQN, is taken; choose another");
    }

    /** Gives a managed volume its export. Returns why it cannot have one, or an empty string. */
    synchronized String admit(String key) {
        if (managed.contains(key)) {
            return "";
        } else if (configured.contains(key)) {
            return "an export of the configuration has its name, NQN or IQN; rename that export";
        } else if (configuredCount + managed.size() >= Limits.VOLUMES) {
            return TOO_MANY;
        }
        managed.add(key);
        return "";
    }

    synchronized void withdraw(String key) {
        managed.remove(key);
    }
}
