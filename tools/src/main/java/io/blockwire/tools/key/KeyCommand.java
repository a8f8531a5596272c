package io.blockwire.tools.key;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.linux.Platform;
import io.blockwire.target.daemon.Cli;
import io.blockwire.wire.auth.DhchapHash;
import io.blockwire.wire.auth.Secret;
import io.blockwire.wire.auth.TlsKey;
import io.blockwire.wire.text.EnumNames;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.SafeText;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** The {@code blockwire key} commands. They run on the main thread. */
@Command(
        name = "key",
        description = "Make keys for TLS and for DH-HMAC-CHAP.",
        mixinStandardHelpOptions = true,
        versionProvider = Cli.class,
        scope = CommandLine.ScopeType.INHERIT)
public final class KeyCommand {
    @Spec
    private CommandSpec spec;

    /** What a key is for. */
    enum Kind {
        TLS,
        DHCHAP
    }

    @Command(name = "generate", description = "Make a random key in nvme-cli's format, and print it or save it.")
    void generate(
            @Parameters(
                            paramLabel = "KIND",
                            arity = "0..1",
                            defaultValue = "tls",
                            description = "tls (default), or dhchap for a secret file.")
                    String kind,
            @Option(
                            names = "--hash",
                            paramLabel = "NAME",
                            defaultValue = "sha256",
                            description =
                                    "sha256 (default) or sha384, or for dhchap also sha512. It sets the key's length.")
                    String hashName,
            @Option(
                            names = "--output",
                            paramLabel = "FILE",
                            description = "Save the key in this new file, which only its owner can read.")
                    @Nullable
                    Path output) {
        DhchapHash hash = EnumNames.parse(DhchapHash.class, hashName.replace("-", ""));
        String key = switch (EnumNames.parse(Kind.class, kind)) {
            case TLS -> TlsKey.generate(hash).reveal();
            case DHCHAP -> Secret.generate(hash).reveal();
        };
        if (output == null) {
            PrintWriter out = spec.commandLine().getOut();
            out.println(key);
            out.flush();
        } else if (output.toString().equals("-")) {
            throw new InputException("to print the key, leave out --output");
        } else {
            save(key, output);
        }
    }

    private static void save(String key, Path file) {
        try {
            Files.createFile(file, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")));
            Files.writeString(file, key + "\n", StandardOpenOption.WRITE, StandardOpenOption.SYNC);
        } catch (FileAlreadyExistsException e) {
            throw new InputException(
                    SafeText.quoted(file.toString()) + " exists, and may hold a key that is in use; name a new file");
        } catch (NoSuchFileException e) {
            throw new InputException("the folder of " + SafeText.quoted(file.toString()) + " does not exist");
        } catch (IOException e) {
            throw new FabricException("cannot write " + SafeText.quoted(file.toString()) + ": " + Platform.reason(e));
        }
    }
}
