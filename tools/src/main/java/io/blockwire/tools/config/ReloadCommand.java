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

/** {@code blockwire reload}. */
@CommandLine.Command(
        name = "reload",
        description = "Have a daemon read its configuration again and apply the difference, all or nothing.",
        mixinStandardHelpOptions = true,
        versionProvider = Cli.class,
        sortOptions = false)
public final class ReloadCommand implements Callable<Integer> {
    @Spec
    private CommandSpec spec;

    @Option(names = "--dry-run", description = "Only list the changes, and the hosts that they touch.")
    private boolean dryRun;

    @Option(names = "--force", description = "Remove or repoint volumes that hosts are attached to.")
    private boolean force;

    @Mixin
    private AcceptOption accept;

    @Mixin
    private StateOption state;

    @Override
    public Integer call() {
        Platform.check();
        ControlSocket.Answer answer =
                ControlSocket.send(state.directory(), new ControlSocket.Order(dryRun, force, accept.volumes()));
        if (answer.status() != 0) {
            String error = answer.lines().getLast();
            throw answer.status() == Cli.WRONG_USAGE ? new InputException(error) : new FabricException(error);
        }
        PrintWriter out = spec.commandLine().getOut();
        answer.lines().forEach(line -> out.println(SafeText.printable(line)));
        out.flush();
        return 0;
    }
}
