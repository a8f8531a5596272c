package io.blockwire.target.telemetry;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.Resource;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.wire.text.Text;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import net.openhft.chronicle.bytes.MappedBytes;

/** A file that Chronicle Bytes maps. What is stored in it outlives a crash, and other processes see it at once. */
record MappedFile(MappedBytes bytes, MemorySegment memory) implements Resource {
    static {
        // Otherwise Chronicle prints a banner, and starts a thread that watches every disk it has mapped a file on.
        System.setProperty("chronicle.announcer.disable", "true");
        System.setProperty("chronicle.disk.monitor.disable", "true");
    }

    /** Chronicle's stores don't check bounds, so the size is checked before anything is mapped. */
    static MappedFile open(Path path, long size, boolean readOnly) throws IOException {
        if (Files.size(path) != size) {
            throw foreign(path);
        }
        MappedBytes bytes = MappedBytes.singleMappedBytes(path.toFile(), size, readOnly);
        bytes.singleThreadedCheckDisabled(true);
        return new MappedFile(bytes, Memory.view(bytes.bytesStore().addressForRead(0), size));
    }

    /** Written out in full: a store to a hole in a mapped file kills the process if the disk has no room. */
    static Path blankBeside(Path path, long size) throws IOException {
        Path fresh = path.resolveSibling(path.getFileName() + ".new");
        try (OutputStream out = Files.newOutputStream(fresh)) {
            byte[] zeroes = new byte[64 << 10];
            for (long left = size; left > 0; left -= zeroes.length) {
                out.write(zeroes, 0, (int) Math.min(left, zeroes.length));
            }
        }
        return fresh;
    }

    static FabricException foreign(Path path) {
        return new FabricException(Text.quoted(path.toString())
                + " is damaged or from another version of Blockwire; restarting the daemon replaces it");
    }

    @Override
    public void close() {
        bytes.close();
    }
}
