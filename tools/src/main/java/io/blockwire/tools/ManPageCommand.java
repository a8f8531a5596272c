package io.blockwire.tools;

import io.blockwire.target.daemon.Cli;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import picocli.AutoComplete;
import picocli.CommandLine;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Parameters;

/**
 * The hidden {@code manual} command, which generates the man pages and the bash completion script from the commands'
 * options. It runs on the main thread. Only the package build uses the command, which is not a supported interface.
 */
@CommandLine.Command(name = "manual", hidden = true)
final class ManPageCommand implements Callable<Integer> {
    @Parameters(description = "A folder to put man/ and bash-completion/ in.")
    private Path folder = Path.of("");

    @Override
    public Integer call() throws IOException {
        CommandLine top = Main.commandLine();
        writePages(top.getCommandSpec(), Files.createDirectories(folder.resolve("man/man1")));
        Files.writeString(
                Files.createDirectories(folder.resolve("bash-completion/completions"))
                        .resolve("blockwire"),
                AutoComplete.bash("blockwire", top));
        return 0;
    }

    /** Writes the pages of a command and of all commands below it. */
    private static void writePages(CommandSpec command, Path pages) throws IOException {
        StringBuilder overview = new StringBuilder(".SH COMMANDS\n");
        for (CommandLine each : command.subcommands().values()) {
            CommandSpec below = each.getCommandSpec();
            if (!below.usageMessage().hidden()) {
                overview.append(item(
                        below.qualifiedName("-") + "(1)", below.usageMessage().description()));
                writePages(below, pages);
            }
        }
        Files.writeString(
                pages.resolve(command.qualifiedName("-") + ".1"),
                page(command, command.subcommands().isEmpty() ? options(command) : overview.toString()));
    }

    private static String page(CommandSpec command, String body) {
        String name = command.qualifiedName("-");
        String description = String.join(" ", command.usageMessage().description());
        String operands = command.positionalParameters().stream()
                .map(each -> (each.arity().min() == 0 ? " [" + each.paramLabel() + "]" : " " + each.paramLabel())
                        + (each.isMultiValue() ? "..." : ""))
                .collect(Collectors.joining());
        return """
                .TH %s 1 "" "%s" "Blockwire manual"
                .SH NAME
                %s \\- %s
                .SH SYNOPSIS
                .B %s
                %s
                .SH DESCRIPTION
                %s
                %s.SH EXIT STATUS
                0 done, 1 failed, 2 wrong usage or configuration.
                .SH SEE ALSO
                blockwire(1), and the manual in /usr/share/doc/blockwire.
                """.formatted(
                        name.toUpperCase(Locale.ROOT),
                        new Cli().getVersion()[0],
                        name,
                        escaped(description.replaceFirst("\\.( .*)?$", "")),
                        command.qualifiedName(),
                        escaped((command.subcommands().isEmpty() ? "" : "COMMAND ") + "[OPTION]..." + operands),
                        escaped(description),
                        body);
    }

    private static String options(CommandSpec command) {
        StringBuilder text = new StringBuilder(".SH OPTIONS\n");
        command.positionalParameters().forEach(each -> text.append(item(each.paramLabel(), each.description())));
        command.options().stream()
                .filter(each -> !each.hidden())
                .forEach(each -> text.append(item(
                        String.join(", ", each.names()) + (each.arity().max() == 0 ? "" : " " + each.paramLabel()),
                        each.description())));
        return text.toString();
    }

    private static String item(String term, String... description) {
        return ".TP\n\\fB" + escaped(term) + "\\fR\n" + escaped(String.join(" ", description)) + "\n";
    }

    /** Escapes text for roff, the markup of man pages. */
    private static String escaped(String text) {
        return "\\&" + text.replace("\\", "\\e").replace("-", "\\-");
    }
}
