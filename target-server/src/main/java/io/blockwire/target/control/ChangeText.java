package io.blockwire.target.control;

import io.blockwire.target.config.HostSettings;
import io.blockwire.target.config.ModelAndSerial;
import io.blockwire.target.config.PathState;
import io.blockwire.target.config.Rate;
import io.blockwire.wire.auth.Credentials;
import io.blockwire.wire.auth.Secret;
import io.blockwire.wire.text.Address;
import io.blockwire.wire.text.EnumNames;
import io.blockwire.wire.text.SafeText;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The phrases with which a {@link Change} says how two values of a setting differ. Stateless. */
final class ChangeText {
    private ChangeText() {}

    static String pathState(PathState before, PathState after) {
        return setting("ANA state", before, after, EnumNames::name);
    }

    static String rateLimit(Rate before, Rate after) {
        return setting("rate limit", before, after, rate -> rate.isLimited() ? rate.toString() : "");
    }

    static String listeners(Set<Address> before, Set<Address> after) {
        return setting(
                "listeners",
                before,
                after,
                addresses -> addresses.isEmpty()
                        ? "all"
                        : addresses.stream().map(Address::toString).sorted().collect(Collectors.joining(", ")));
    }

    static String modelAndSerial(ModelAndSerial before, ModelAndSerial after) {
        Function<String, String> quoted = text -> text.isEmpty() ? "the default" : SafeText.quoted(text);
        return join(
                setting("model", before.model(), after.model(), quoted),
                setting("serial number", before.serial(), after.serial(), quoted));
    }

    static String hostSettings(HostSettings before, HostSettings after) {
        Optional<Credentials> old = Optional.ofNullable(before.credentials());
        Optional<Credentials> next = Optional.ofNullable(after.credentials());
        return join(
                secret("secret", old.map(Credentials::host), next.map(Credentials::host)),
                secret("target secret", old.map(Credentials::target), next.map(Credentials::target)),
                setting("required hash", old.map(Credentials::hash), next.map(Credentials::hash), ChangeText::choice),
                setting(
                        "required DH group",
                        old.map(Credentials::group),
                        next.map(Credentials::group),
                        ChangeText::choice),
                setting(
                        "TLS keys",
                        before.security().tlsFingerprints(),
                        after.security().tlsFingerprints(),
                        ChangeText::list),
                setting(
                        "transports with plain text",
                        before.security().plainTextNames(),
                        after.security().plainTextNames(),
                        ChangeText::list),
                setting(
                        "addresses",
                        before.security().networkNames(),
                        after.security().networkNames(),
                        ChangeText::list),
                rateLimit(before.rate(), after.rate()),
                setting("queue depth limit", before.queueDepth(), after.queueDepth(), ChangeText::limit),
                setting("connection limit", before.connections(), after.connections(), ChangeText::limit),
                // A host without secrets or limits has default settings, which hold only one of its names.
                // So the names are compared only if neither side has default settings.
                before.isDefault() || after.isDefault()
                        ? ""
                        : setting(
                                "names",
                                before.names(),
                                after.names(),
                                names -> String.join(" and ", new TreeSet<>(names))));
    }

    private static String list(List<String> items) {
        return String.join(" and ", items);
    }

    private static String choice(Optional<? extends Enum<?>> value) {
        return value.map(EnumNames::name).orElse("");
    }

    private static String limit(int value) {
        return value == HostSettings.UNLIMITED ? "" : String.valueOf(value);
    }

    /** Describes the change of a secret without showing the secret. Returns an empty text if there is no change. */
    private static String secret(String name, Optional<Secret> before, Optional<Secret> after) {
        if (before.equals(after)) {
            return "";
        }
        return name + (before.isEmpty() ? " added" : after.isEmpty() ? " removed" : " changed");
    }

    /**
     * Describes the change of a setting, or returns an empty text if there is no change. {@code format} gives an empty
     * text for a value that means "not set".
     */
    private static <T> String setting(String name, T before, T after, Function<T, String> format) {
        String from = format.apply(before);
        String to = format.apply(after);
        if (before.equals(after)) {
            return "";
        } else if (to.isEmpty()) {
            return name + " removed";
        }
        return name + (from.isEmpty() ? " set to " : " changed from " + from + " to ") + to;
    }

    private static String join(String... phrases) {
        return Stream.of(phrases).filter(phrase -> !phrase.isEmpty()).collect(Collectors.joining("; "));
    }
}
