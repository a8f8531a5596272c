package io.blockwire.wire.text;

import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;

/**
 * Conversion between enum constants and the names that users type and read: lower case, with hyphens for underscores.
 * Parsing ignores letter case. Stateless.
 */
public final class EnumNames {
    private EnumNames() {}

    public static <E extends Enum<E>> E parse(Class<E> type, String text) {
        List<E> choices = List.of(type.getEnumConstants());
        return choices.stream()
                .filter(choice -> name(choice).equalsIgnoreCase(text.strip()))
                .findFirst()
                .orElseThrow(() -> new InputException(SafeText.quoted(text) + " is not one of "
                        + choices.stream().map(EnumNames::name).collect(Collectors.joining(", "))));
    }

    public static String name(Enum<?> choice) {
        return choice.name().toLowerCase(Locale.ROOT).replace('_', '-');
    }
}
