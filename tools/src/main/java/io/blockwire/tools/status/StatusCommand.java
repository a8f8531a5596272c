package io.blockwire.tools.status;

import io.blockwire.fabric.linux.Platform;
import io.blockwire.target.daemon.Cli;
import io.blockwire.target.daemon.StateOption;
import java.io.PrintWriter;
import java.util.concurrent.Callable;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** The {@code blockwire status} command, which prints a daemon's state and counters. It runs on the main thread. */
@CommandLine.Command(
        name = "status",
        description = "Show a daemon's volumes, devices, pollers, connections and refused hosts."
                + " Exits 1 unless it is running.",
        mixinStandardHelpOptions = true,
        versionProvider = Cli.class)
public final class StatusCommand implements Callable<Integer> {
    @Spec
    private CommandSpec spec;

    @Mixin
    private StateOption state;

    @Option(names = "--json", description = "Print JSON, with every counter.")
    private boolean json;

    @Override
    public Integer call() {
        Platform.check();
        PrintWriter out = spec.commandLine().getOut();
        DaemonStatus status = DaemonStatus.read(state.directory());
        if (json) {
            StatusJson.print(status, out);
        } else {
            StatusText.print(status, out);
        }
        out.flush();
        return status.state() == DaemonStatus.State.RUNNING ? 0 : Cli.FAILED;
    }
}
