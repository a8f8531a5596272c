package io.blockwire.fabric.ceph;

import java.util.regex.Pattern;

/**
 * How to reach a cluster. What is empty is found as Ceph's own tools find it.
 *
 * @param user without {@code client.}
 */
public record CephSettings(String conf, String user, String keyring) {
    public static final CephSettings USUAL = new CephSettings("", "", "");

    public CephSettings {
        user = user.replaceFirst("^client\\.", "");
    }

    /** With the file and the user that {@code CEPH_ARGS} names: librados reads all of it but these. */
    public CephSettings completedBy(String arguments) {
        return new CephSettings(
                conf.isEmpty() ? option(arguments, "-c|--conf") : conf,
                user.isEmpty() ? option(arguments, "--id|--user|-n|--name") : user,
                keyring);
    }

    static String option(String arguments, String names) {
        return Pattern.compile("(?:^|\\s)(?:" + names + ")(?:=|\\s+)(\\S+)")
                .matcher(arguments)
                .results()
                .reduce((_, last) -> last)
                .map(match -> match.group(1))
                .orElse("");
    }
}
