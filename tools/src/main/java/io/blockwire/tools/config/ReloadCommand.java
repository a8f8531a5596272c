package io.blockwire.tools.config;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.linux.Platform;
import io.blockwire.target.daemon.AcceptOption;
import io.blockwire.target.daemon.Cli;
import io.blockwire.target.daemon.ControlSocket;
import io.blockwire.target.daemon.StateOption;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.SafeText;
import java.io.PrintWriter;
import java.util.concurrent.Callable;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/**
 * The {@code blockwire reload} command, which sends a reload request to a daemon's {@link ControlSocket} and prints the
 * response. It runs on the main thread.
 */
@CommandLine.Command(
        name = "reload",
        description = "Make a running daemon reread its configuration, and apply all of the changes or none.",
        mixinStandardHelpOptions = true,
        versionProvider = Cli.class,
        sortOptions = false)
public final class ReloadCommand implements Callable<Integer> {
    @Spec
    private CommandSpec spec;

    @Option(names = "--dry-run", description = "Only list the changes, and the hosts that they affect.")
    private boolean dryRun;

    @Option(
            names = "--force",
            description = "Allow disruptive changes, such as removing a volume that hosts are attached to.")
    private boolean force;

    @Mixin
    private AcceptOption accept;

    @Mixin
    private StateOption state;

    @Override
    public Integer call() {
        Platform.check();
        ControlSocket.ReloadResponse response =
                ControlSocket.send(state.directory(), new ControlSocket.ReloadRequest(dryRun, force, accept.volumes()));
        if (response.status() != 0) {
            String error = response.lines().getLast();
            throw response.status() == Cli.WRONG_USAGE ? new InputException(error) : new FabricException(error);
        }
        PrintWriter out = spec.commandLine().getOut();
        response.lines().forEach(line -> out.println(SafeText.printable(line)));
        out.flush();
        return 0;
    }
}
