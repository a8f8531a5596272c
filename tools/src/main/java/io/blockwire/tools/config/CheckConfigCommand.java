package io.blockwire.tools.config;

import io.blockwire.target.config.Export;
import io.blockwire.target.config.ListenerConfig;
import io.blockwire.target.config.ServiceConfig;
import io.blockwire.target.config.TlsMode;
import io.blockwire.target.config.VolumeSpec;
import io.blockwire.target.config.toml.ConfigLoader;
import io.blockwire.target.daemon.Cli;
import io.blockwire.target.runtime.MemoryPlan;
import io.blockwire.wire.text.EnumNames;
import io.blockwire.wire.text.SafeText;
import io.blockwire.wire.text.Sizes;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import picocli.CommandLine;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/**
 * The {@code blockwire check-config} command, which prints a configuration's errors, or else its listeners, exports and
 * hosts. It opens no disk, and runs on the main thread.
 */
@CommandLine.Command(
        name = "check-config",
        description = "Check a configuration file and its fragments, and list what they serve. It opens no disk.",
        mixinStandardHelpOptions = true,
        versionProvider = Cli.class)
public final class CheckConfigCommand implements Callable<Integer> {
    @Spec
    private CommandSpec spec;

    @Parameters(paramLabel = "FILE", description = "The main configuration file.")
    private Path file = Path.of("");

    @Override
    public Integer call() {
        ConfigLoader loader = new ConfigLoader(file, MemoryPlan.forVolumes(0));
        PrintWriter err = spec.commandLine().getErr();
        loader.problems().forEach(err::println);
        loader.warnings().forEach(warning -> err.println("warning: " + warning));
        err.flush();
        if (!loader.problems().isEmpty()) {
            return Cli.WRONG_USAGE;
        }
        ServiceConfig service = loader.service();
        service.loadTlsIfUsed();
        PrintWriter out = spec.commandLine().getOut();
        service.listeners()
                .forEach(listener -> out.println("listener " + listener.address() + ", "
                        + EnumNames.name(listener.state())
                        + (listener.domain().equals(ListenerConfig.DEFAULT_DOMAIN)
                                ? ""
                                : ", domain " + listener.domain())
                        + (listener.tls() == TlsMode.REQUIRED ? ", TLS required" : "")));
        service.management()
                .storages()
                .forEach(storage -> out.println("storage " + storage.name() + ": " + storage.source()
                        + (storage.overcommit() == 0 ? "" : ", overcommit " + storage.overcommit())));
        Optional.ofNullable(service.management().api()).ifPresent(api -> {
            out.println("API at " + api.url());
            api.tokens()
                    .forEach(token -> out.println("  token " + token.name() + ": "
                            + (token.admin() ? "admin" : "storages " + sorted(token.storages()))
                            + (token.readOnly() ? ", read-only" : "")));
        });
        for (Export export : service.exports()) {
            String hosts = export.anyHost() ? "any host" : export.hosts().isEmpty() ? "nobody" : sorted(export.hosts());
            out.println("export " + export.name() + " (" + export.nqn()
                    + export.scsiNames(service.addresses()).stream()
                            .map(name -> ", " + name)
                            .collect(Collectors.joining())
                    + ") admits " + hosts
                    + (export.readOnlyHosts().isEmpty() ? "" : " (read-only: " + sorted(export.readOnlyHosts()) + ")")
                    + (export.listeners().isEmpty() ? "" : " on " + sorted(export.listeners())));
            export.volumes()
                    .forEach((number, volume) ->
                            out.println("  volume " + export.volumeName(number) + ": " + describe(volume)
                                    + (export.rateOf(number).isLimited() ? ", " + export.rateOf(number) : "")));
        }
        new TreeMap<>(service.hosts())
                .forEach((name, rules) -> out.println(SafeText.printable("host " + name + ": " + rules.describe())));
        out.println("the configuration is valid");
        out.flush();
        return 0;
    }

    private static String sorted(Set<?> items) {
        return items.stream().map(Object::toString).sorted().collect(Collectors.joining(", "));
    }

    private static String describe(VolumeSpec volume) {
        Path path = volume.path();
        return volume.source()
                + (volume.size() == 0 ? "" : ", " + Sizes.format(volume.size()))
                + (volume.blockSize() == 0 ? "" : ", " + volume.blockSize() + "-byte blocks")
                + (volume.readOnly() ? ", read-only" : "")
                + (path != null && Files.notExists(path) ? " (it does not exist now)" : "");
    }
}
