package io.blockwire.target.config.toml;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.fuzz.Seeds;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Tests the values, lines and syntax errors that {@link TomlReader} reports. In the test data, a tilde stands for a
 * line ending, and an at sign precedes a line number.
 */
class TomlReaderTest {
    @Test
    void everySeedReadsAsAnIndependentParserReadsIt() {
        Seeds.replay(TomlFuzzer.seeds(), TomlFuzzer::fuzzerTestOneInput);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '`',
            value = {
                "a = [~ 0x10, # c~~ 1_000,~]|{a@1=[16@2 1000@4]}",
                "[a.b]~c = true~[a]|{a@3={b@1={c@2=true}}}",
                "a = {~ b.c = 'd\\',~}|{a@1={b@2={c@2='d\\'}}}",
                "a = \"\"\"~b\\~  \\u0063\"\"\"\"~d = 1.5|{a@1='bc\"' d@4=1.5}",
                "[[a]]~[[a]]~[a.b]|{a@1=[{}@1 {b@3={}}@2]}"
            })
    void aValueKeepsItsLine(String text, String read) {
        assertThat(TomlFuzzer.parseWithTomlReader(text.replace('~', '\n'))).isEqualTo(read);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '`',
            value = {
                "#~size = 100G|2|8: this value is not a number, true or false; put text in quotes",
                "a = 'b~c = 'd'|1|7: expected the closing ', but found the end of the line",
                "a = \"C:\\disks\"|1|8: this backslash starts no escape; double it, or put the text in single quotes",
                "a = ['b', # c~~[export.d]|1|10: the closing ']' is missing",
                "a = [~'b'~c = 1|2|4: the closing ']' is missing",
                "a = [~'b'~'c']|3|1: expected ',' or ']', but found '''",
                "a = 1~~a = 2|3|1: 'a' is already defined at line 1",
                "a = {}~[a.b]|2|1: 'a' is already defined at line 1",
                "a.b = 1~[a]|2|1: 'a' is already defined at line 1",
                "a = 1 b = 2|1|7: expected the end of the line, but found 'b'",
                "a = 9223372036854775808|1|5: this number is out of range",
                "a: 1|1|2: expected '=', but found ':'"
            })
    void aMistakeHasItsLineColumnAndCause(String text, int line, String cause) {
        assertThat(TomlFuzzer.parseWithTomlReader(text.replace('~', '\n')))
                .isEqualTo("refused " + line + " not valid TOML at column " + cause);
    }
}
