package io.blockwire.tools.host;

import io.blockwire.initiator.DeviceException;
import io.blockwire.initiator.Initiator;
import io.blockwire.initiator.NamespaceInfo;
import io.blockwire.target.daemon.Cli;
import io.blockwire.tools.text.Json;
import io.blockwire.tools.text.Table;
import io.blockwire.wire.text.Address;
import io.blockwire.wire.text.SafeText;
import io.blockwire.wire.text.Sizes;
import java.io.PrintWriter;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/**
 * The {@code blockwire info} command: prints the size, block size, access mode and identity of a subsystem's
 * namespaces, as a table or as JSON. Runs on the main thread.
 */
@CommandLine.Command(
        name = "info",
        description = "Describe a subsystem's namespaces, or one of them.",
        mixinStandardHelpOptions = true,
        versionProvider = Cli.class)
public final class InfoCommand implements Callable<Integer> {
    @Spec
    private CommandSpec spec;

    @Parameters(
            paramLabel = "URI",
            arity = "0..1",
            description = "ADDRESS[/NQN[/NSID]]. Default: " + Address.LOOPBACK + ".")
    private String uri = Address.LOOPBACK;

    @Option(names = "--json", description = "Print JSON.")
    private boolean json;

    @Mixin
    private ConnectOptions connectOptions;

    @Override
    public Integer call() throws DeviceException {
        PrintWriter out = spec.commandLine().getOut();
        try (Initiator host = connectOptions.open()) {
            List<NamespaceInfo> namespaces = host.namespaces(uri);
            if (json) {
                out.println(Json.format(Json.object(
                        "host",
                        host.hostNqn(),
                        "namespaces",
                        namespaces.stream().map(InfoCommand::toJson).toList())));
            } else {
                out.println("as host " + host.hostNqn());
                print(namespaces, out);
            }
        }
        out.flush();
        return 0;
    }

    /** Returns a namespace's JSON object. The load tool's results include the same object. */
    public static Map<String, @Nullable Object> toJson(NamespaceInfo info) {
        return Json.object(
                "subsystem",
                info.subsystem(),
                "nsid",
                Integer.toUnsignedLong(info.nsid()),
                "identity",
                info.identity(),
                "size_bytes",
                info.size(),
                "block_size",
                info.blockSize(),
                "read_only",
                info.readOnly(),
                "compare_and_write_bytes",
                info.compareAndWriteLimit(),
                "model",
                info.model(),
                "serial",
                info.serial());
    }

    private static void print(List<NamespaceInfo> namespaces, PrintWriter out) {
        if (namespaces.isEmpty()) {
            out.println("the subsystem has no namespace");
            return;
        }
        NamespaceInfo first = namespaces.getFirst();
        out.println(SafeText.printable(first.subsystem() + ": " + first.model() + ", serial " + first.serial()));
        Table table = new Table("NSID", "SIZE", "BYTES", "BLOCK", "ACCESS", "IDENTITY");
        for (NamespaceInfo info : namespaces) {
            table.add(
                    Integer.toUnsignedString(info.nsid()),
                    Sizes.format(info.size()),
                    info.size(),
                    info.blockSize(),
                    info.readOnly() ? "read-only" : "read-write",
                    info.identity());
        }
        table.print(out);
    }
}
