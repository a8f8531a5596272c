package io.blockwire.tools.copy;

import io.blockwire.fabric.Closer;
import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.disk.DiskFile;
import io.blockwire.fabric.disk.DiskInfo;
import io.blockwire.fabric.disk.ImageFormat;
import io.blockwire.initiator.Initiator;
import io.blockwire.target.daemon.Cli;
import io.blockwire.tools.host.ConnectOptions;
import io.blockwire.tools.host.DiskSignatures;
import io.blockwire.tools.text.ProgressLine;
import io.blockwire.wire.text.EnumNames;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.SafeText;
import io.blockwire.wire.text.Sizes;
import java.io.IOException;
import java.io.PrintWriter;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.regex.Pattern;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/**
 * The {@code blockwire copy} command: opens the source and the destination, checks that the copy is safe, and runs a
 * {@link DiskCopier}. Runs on the main thread.
 */
@CommandLine.Command(
        name = "copy",
        description = "Copy a file, block device or volume to the start of another, and flush the destination.",
        mixinStandardHelpOptions = true,
        versionProvider = Cli.class,
        sortOptions = false)
public final class CopyCommand implements Callable<Integer> {
    /** Matches a URI without its scheme: HOST:PORT or an IP address, optionally followed by an NQN or more paths. */
    private static final Pattern ADDRESS = Pattern.compile(
            "(?:[\\w.-]+:\\d{1,5}|\\d{1,3}(?:\\.\\d{1,3}){3}|\\[\\p{XDigit}*:[^]]*](?::\\d{1,5})?)(?:[/,].*)?");

    @Spec
    private CommandSpec spec;

    @Parameters(index = "0", paramLabel = "FROM", description = "A path, or a volume's URI.")
    private String from = "";

    @Parameters(
            index = "1",
            paramLabel = "TO",
            description = "A path, or a volume's URI. A file that does not exist is created.")
    private String to = "";

    @Option(names = "--force", description = "Overwrite a file system, partition table or image container.")
    private boolean force;

    @Option(names = "--raw", description = "Copy FROM as it is, even if it is a qcow2, compressed or other container.")
    private boolean raw;

    @Option(names = "--progress", paramLabel = "WHEN", description = "auto (on a terminal), always or never.")
    private String progress = "auto";

    @Mixin
    private ConnectOptions connectOptions;

    @Override
    public Integer call() throws IOException {
        ProgressLine.When when = EnumNames.parse(ProgressLine.When.class, progress);
        checkName(from);
        checkName(to);
        try (Initiator host = connectOptions.open();
                Disk source = openSource(host);
                Disk destination = openDestination(host, source)) {
            checkDestination(source, destination);
            DiskCopier copier = new DiskCopier(source, destination);
            long startNs = System.nanoTime();
            try (ProgressLine _ = new ProgressLine(
                    when, spec.commandLine().getErr(), () -> progressText(copier, source.size(), startNs))) {
                copier.run();
            } catch (IOException | FabricException e) {
                throw new FabricException("the copy is incomplete: " + e.getMessage());
            }
            PrintWriter out = spec.commandLine().getOut();
            out.printf(
                    Locale.ROOT,
                    "copied and flushed %s in %.1f s: %s of data, %s of zeroes%n",
                    Sizes.format(source.size()),
                    (System.nanoTime() - startNs) / 1e9,
                    Sizes.format(copier.copiedBytes.get()),
                    Sizes.format(copier.zeroedBytes.get()));
            out.flush();
            return 0;
        }
    }

    private static boolean isUri(String name) {
        return name.contains("://");
    }

    private static String withoutFilePrefix(String name) {
        return name.replaceFirst("^file:", "");
    }

    private static Path pathOf(String name) {
        return Path.of(withoutFilePrefix(name)).toAbsolutePath();
    }

    /** Refuses {@code -} and names that look like addresses, which would otherwise be treated as file names. */
    private static void checkName(String name) {
        if (name.equals("-")) {
            throw new InputException(
                    "copy cannot use standard input or output; name a file or a URI, or write ./- for a file called -");
        } else if (!isUri(name)
                && !name.startsWith("file:")
                && ADDRESS.matcher(name).matches()
                && !Files.exists(pathOf(name))) {
            throw new InputException(SafeText.quoted(name) + " looks like an address; write "
                    + SafeText.shellWord("nvme+tcp://" + name) + " for a volume, or " + SafeText.shellWord("./" + name)
                    + " for a file");
        }
    }

    private Disk openSource(Initiator host) throws IOException {
        if (isUri(from)) {
            return new VolumeDisk(host.open(from));
        }
        Path path = pathOf(from);
        DiskInfo info =
                DiskInfo.of(path).orElseThrow(() -> new FabricException(SafeText.quoted(from) + " does not exist"));
        try (Closer undo = new Closer()) {
            Disk source = undo.add(new FileDisk(path, DiskFile.open(path, info, true)));
            checkRaw(source);
            Closer _ = undo.transfer();
            return source;
        }
    }

    /**
     * Refuses a source file in a container format such as qcow2, unless {@code --raw} is given. A volume is not
     * checked: its bytes are always a raw disk, and a backup must not fail just because a host has written a
     * container's header there.
     */
    private void checkRaw(Disk source) throws IOException {
        Optional<ImageFormat> container = raw ? Optional.empty() : detectContainer(source);
        container.ifPresent(format -> {
            throw new FabricException(SafeText.quoted(from) + " is " + format.description()
                    + ", not a raw disk; run `" + format.conversion(withoutFilePrefix(from))
                    + "` and copy the result, or give --raw to copy its bytes as they are");
        });
    }

    private static Optional<ImageFormat> detectContainer(Disk disk) throws IOException {
        return ImageFormat.of(MemorySegment.ofArray(readHead(disk, ImageFormat.HEAD_BYTES)));
    }

    private static byte[] readHead(Disk disk, int maxBytes) throws IOException {
        byte[] head = new byte[(int) Math.min(disk.size(), maxBytes)];
        disk.read(0, MemorySegment.ofArray(head));
        return head;
    }

    /** Opens the destination. A missing file is created, except under /dev (other than /dev/shm). */
    private Disk openDestination(Initiator host, Disk source) throws IOException {
        if (isUri(to)) {
            return new VolumeDisk(host.open(to));
        }
        Path path = pathOf(to);
        DiskInfo info = DiskInfo.of(path).orElse(null);
        if (info != null) {
            checkDistinct(source, info.key());
        } else if (path.startsWith("/dev") && !path.startsWith("/dev/shm")) {
            throw new FabricException(SafeText.quoted(to) + " does not exist");
        }
        return new FileDisk(
                path, info == null ? DiskFile.create(path, source.size()) : DiskFile.open(path, info, false));
    }

    private void checkDistinct(Disk source, String identity) {
        if (source.identity().equals(identity)) {
            throw new FabricException(
                    SafeText.quoted(from) + " and " + SafeText.quoted(to) + " are the same; name another destination");
        }
    }

    /**
     * Refuses a destination that is too small, read-only, or the same disk as the source. Without {@code --force}, also
     * refuses a destination that holds an image container (such as qcow2), file system or partition table.
     */
    private void checkDestination(Disk source, Disk destination) throws IOException {
        checkDistinct(source, destination.identity());
        // Check for a container such as qcow2 before checking the size. A container is often smaller than the disk that
        // it holds, so the size check would wrongly advise the user to grow the file.
        Optional<ImageFormat> container = force ? Optional.empty() : detectContainer(destination);
        if (container.isPresent()) {
            String what = container.get().description();
            throw new FabricException(SafeText.quoted(to) + " holds " + what
                    + ", and copy writes only raw disks; name another destination, or give --force to overwrite it");
        } else if (destination.size() < source.size()) {
            throw new FabricException(SafeText.quoted(to) + " has " + destination.size() + " bytes, fewer than the "
                    + source.size() + " to copy; grow it, or name another");
        } else if (destination instanceof VolumeDisk volume
                && volume.device().info().readOnly()) {
            throw new FabricException(SafeText.quoted(to) + " is read-only");
        } else if (!force) {
            DiskSignatures.checkAbsent(to, readHead(destination, DiskSignatures.HEAD_BYTES));
        }
    }

    private static String progressText(DiskCopier copier, long size, long startNs) {
        long done = copier.copiedBytes.get() + copier.zeroedBytes.get();
        double seconds = (System.nanoTime() - startNs) / 1e9;
        return ProgressLine.bar((double) done / size) + "  " + Sizes.format(done) + " of " + Sizes.format(size) + "  "
                + (done == size
                        ? "flushing"
                        : Sizes.format((long) (done / seconds)) + "/s  "
                                + ProgressLine.eta(seconds * (size - done) / done));
    }
}
