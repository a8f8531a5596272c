package io.blockwire.target.state;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.linux.Platform;
import io.blockwire.wire.text.Text;
import java.io.IOException;
import java.io.InputStream;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/** Records as files of {@link RowText} in a folder. */
public record RecordFiles(Path folder) implements Records {
    private static final int MAX_BYTES = 256 << 20;

    @Override
    public <T> Optional<T> read(String name, Function<List<Row>, T> decoder) {
        Path file = folder.resolve(name);
        try (InputStream in = Files.newInputStream(file)) {
            String text = new String(in.readNBytes(MAX_BYTES), StandardCharsets.ISO_8859_1);
            return Optional.of(RowText.decode(name, text, Text.quoted(file.toString()), decoder));
        } catch (NoSuchFileException e) {
            return Optional.empty();
        } catch (IOException e) {
            throw new FabricException("cannot read " + Text.quoted(file.toString()) + ": " + Platform.reason(e));
        }
    }

    @Override
    public void write(String name, List<Row> rows) {
        Path file = folder.resolve(name);
        Path fresh = folder.resolve(name + ".new");
        try {
            Files.writeString(fresh, RowText.encode(name, rows), StandardCharsets.ISO_8859_1);
            sync(fresh);
            Files.move(fresh, file, StandardCopyOption.ATOMIC_MOVE);
            sync(folder);
        } catch (IOException e) {
            throw new FabricException("cannot write " + Text.quoted(file.toString()) + ": " + Platform.reason(e));
        }
    }

    static void sync(Path path) throws IOException {
        try (FileChannel channel = FileChannel.open(path)) {
            channel.force(true);
        }
    }
}
