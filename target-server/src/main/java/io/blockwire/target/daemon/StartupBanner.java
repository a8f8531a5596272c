package io.blockwire.target.daemon;

import io.blockwire.target.Target;
import io.blockwire.target.api.AttachCommand;
import io.blockwire.target.catalog.ExportTable;
import io.blockwire.target.config.ApiToken;
import io.blockwire.target.config.Export;
import io.blockwire.target.core.Port;
import io.blockwire.target.managed.StorageInfo;
import io.blockwire.wire.text.Address;
import java.io.PrintWriter;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The text that a daemon prints once it has started: its volumes, its listeners, the commands with which a Linux host
 * connects, and a last line "ready". Stateless.
 */
final class StartupBanner {
    private static final Logger LOG = LoggerFactory.getLogger(StartupBanner.class);

    private StartupBanner() {}

    static void print(Target target, PrintWriter out) {
        ExportTable exportTable = target.exportTable();
        exportTable.problems().forEach(problem -> LOG.warn("the exports of this fragment are not served: {}", problem));
        exportTable
                .volumeEntries()
                .filter(volumeEntry -> volumeEntry.volume() == null)
                .forEach(volumeEntry -> LOG.warn("volume {} is {}", volumeEntry.name(), volumeEntry.describe()));
        List<Address> addresses = target.ports().stream().map(Port::configured).toList();
        for (ExportTable.ExportEntry exportEntry : exportTable.exports()) {
            Export export = exportEntry.export();
            String scsiNames = String.join(" and ", export.scsiNames(addresses));
            for (ExportTable.VolumeEntry volumeEntry : exportEntry.volumeEntries()) {
                out.println("namespace " + volumeEntry.number() + " of " + export.nqn()
                        + (scsiNames.isEmpty() ? "" : ", LUN " + (volumeEntry.number() - 1) + " of " + scsiNames)
                        + ": " + volumeEntry.describe());
            }
        }
        for (StorageInfo storage : target.volumes().directory().storages(ApiToken.OWNER)) {
            out.println("storage " + storage.config().name() + ": "
                    + storage.config().source()
                    + (storage.online() ? "; make a volume with `blockwire volume create`" : ", offline"));
        }
        for (Port port : target.ports()) {
            List<String> commands = exportTable.exports().stream()
                    .map(ExportTable.ExportEntry::export)
                    .filter(export -> export.isOn(port.configured()))
                    .flatMap(export -> AttachCommand.forHostsOf(port, export, exportTable.hosts()).stream())
                    .toList();
            out.println("listening on " + port.address() + (commands.isEmpty() ? "" : "; a Linux host connects with"));
            commands.forEach(command -> out.println("  " + command));
        }
        out.println("ready");
        out.flush();
    }
}
