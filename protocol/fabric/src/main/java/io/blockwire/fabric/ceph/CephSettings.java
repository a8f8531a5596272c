package io.blockwire.fabric.ceph;

import java.util.regex.Pattern;

/**
 * The settings for connecting to a Ceph cluster. An empty setting is resolved as Ceph's own tools resolve it.
 * Immutable.
 *
 * @param conf the path of the configuration file
 * @param user the Ceph user, without the prefix {@code client.}
 * @param keyring the path of the keyring
 */
public record CephSettings(String conf, String user, String keyring) {
    public static final CephSettings DEFAULT = new CephSettings("", "", "");

    public CephSettings {
        user = user.replaceFirst("^client\\.", "");
    }

    /**
     * Returns a copy of these settings in which an empty {@code conf} or {@code user} is filled in from
     * {@code arguments}, the text of {@code CEPH_ARGS}. librados reads the other options of that variable itself, but
     * not these two.
     */
    public CephSettings withCephArgs(String arguments) {
        return new CephSettings(
                conf.isEmpty() ? option(arguments, "-c|--conf") : conf,
                user.isEmpty() ? option(arguments, "--id|--user|-n|--name") : user,
                keyring);
    }

    /** Returns the value of the last option in {@code arguments} whose name matches the regex {@code names}, or "". */
    static String option(String arguments, String names) {
        return Pattern.compile("(?:^|\\s)(?:" + names + ")(?:=|\\s+)(\\S+)")
                .matcher(arguments)
                .results()
                .reduce((_, last) -> last)
                .map(match -> match.group(1))
                .orElse("");
    }
}
