package io.blockwire.target.config.toml;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.tomlj.Toml;
import org.tomlj.TomlArray;
import org.tomlj.TomlParseResult;

/**
 * A differential fuzzer for {@link TomlReader} and tomlj: both must accept the same texts, and read the same values on
 * the same lines.
 */
public final class TomlFuzzer {
    /**
     * The longest text that is compared with tomlj, which takes cubic time on blank lines and recurses without a limit.
     */
    private static final int MAX_COMPARED_LENGTH = 400;

    /** Matches a tab inside a date or time. TOML forbids such a tab, but tomlj overlooks it. */
    private static final Pattern TAB_IN_TIME = Pattern.compile("[-+:.\\dTt] *\t\\s*[-+:.\\dTtZz]");

    private static final String REFUSED = "refused";

    private TomlFuzzer() {}

    public static void fuzzerTestOneInput(byte[] data) {
        String text = new String(data, UTF_8).replace('\r', '\n');
        String ours = parseWithTomlReader(text);
        if (text.length() <= MAX_COMPARED_LENGTH
                && !TAB_IN_TIME.matcher(text).find()
                && !ours.contains("nest too deeply")) {
            assertThat(ours.startsWith(REFUSED) ? REFUSED : ours).as(text).isEqualTo(parseWithTomlj(text));
        }
    }

    public static List<byte[]> seeds() {
        return Stream.of(
                        "listen = ['a', { address = \"b\", ana = 'c' },] # d\n\n[export.db]\nvolume.1.source = 'e'\n",
                        "[a.b.c]\nd = 1\n[a]\ne.f = true\ne.g = false\n[a.e.h]\n[ a . 'b' ]\n\"i j\" = 2\n",
                        "[[a]]\nb = 1\n[a.c]\n[[a]]\n[[a.d]]\n[a.c]\n",
                        "a = [\n  1, # b\n\n  [2.5, 'c'],\n  {d.e = []}\n]\n",
                        "a = {\n  b = 1, # c\n  d = {},\n}\n",
                        "a = \"\\b\\t\\n\\f\\r\\e\\\"\\\\\\x41\\u00e9\\U0001F600\"\n'' = 'é\\'\n",
                        "a = \"\"\"\nb \\ \n\n c\"\"d\"\"\"\"\"\ne = '''\nf\n''g''''\n",
                        "a = [0, +1_000, -17, 0xdead_BEEF, 0o17, 0b1_0, 9223372036854775807]\n",
                        "a = [1.5, -0.0, 1e3, 2_0.0_1E-0_2, inf, -inf, +nan]\n",
                        "a = [1979-05-27, 07:32, 07:32:01.25, 1979-05-27 07:32:00]\n",
                        "a = 1979-05-27T07:32:00Z\nb = 1979-05-27t00:32:00.5-07:00\n")
                .map(text -> text.getBytes(UTF_8))
                .toList();
    }

    static String parseWithTomlReader(String text) {
        try {
            return describe(TomlReader.read(text));
        } catch (TomlException e) {
            assertThat(e.line()).isBetween(1, (int) text.lines().count() + 1);
            assertThat(e.getMessage()).doesNotContain("\n");
            return REFUSED + " " + e.line() + " " + e.getMessage();
        }
    }

    static String parseWithTomlj(String text) {
        try {
            TomlParseResult result = Toml.parse(text);
            return result.hasErrors() ? REFUSED : describe(result);
        } catch (RuntimeException | AssertionError | StackOverflowError e) {
            return REFUSED;
        }
    }

    /** Renders either parser's result in one comparable form, with a line number after each key and array member. */
    private static String describe(Object value) {
        return switch (value) {
            case TomlTable table ->
                join(
                        table.keys().stream()
                                .map(key -> key + "@" + table.entry(key).line() + "=" + describe(table.get(key))),
                        "{}");
            case org.tomlj.TomlTable table ->
                join(
                        table.keySet().stream()
                                .map(key -> key + "@"
                                        + table.inputPositionOf(List.of(key)).line() + "="
                                        + describe(table.get(List.of(key)))),
                        "{}");
            case TomlTable.Array array ->
                join(array.members().stream().map(member -> describe(member.value()) + "@" + member.line()), "[]");
            case TomlArray array ->
                join(
                        IntStream.range(0, array.size())
                                .mapToObj(i -> describe(array.get(i)) + "@"
                                        + array.inputPositionOf(i).line()),
                        "[]");
            case String text -> "'" + text + "'";
            default -> value.toString();
        };
    }

    private static String join(Stream<String> parts, String brackets) {
        return parts.collect(Collectors.joining(" ", brackets.substring(0, 1), brackets.substring(1)));
    }
}
