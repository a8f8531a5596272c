package io.blockwire.system.volumes;

import io.blockwire.fabric.disk.DiskOp;
import io.blockwire.target.Environment;
import io.blockwire.target.state.StateRow;
import io.blockwire.target.state.StateStore;
import io.blockwire.target.testing.TargetFixture;
import java.io.File;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * Records what a kill and a cut of power would leave of a {@link TargetFolder}, at each write of a state file and at
 * each write and sync of an image. After a cut of power, an image has the data of its last sync. It does not see the
 * sync of a folder, so it takes a file's creation or deletion as durable at once. Thread-safe: all those operations
 * pass through its lock.
 */
final class CrashRecorder {
    private static final List<String> FOLDERS = List.of("state", "a", "b");

    private final Path folder;
    private final Map<String, Content> synced = new HashMap<>();
    private final SequencedMap<Map<String, Content>, Crash> crashes = new LinkedHashMap<>();
    private Map<String, Content> previous = Map.of();
    private int step = -1;
    private long flushedCount;

    /** A file's size and its pages that are not zeroes. */
    record Content(int size, Map<Integer, ByteBuffer> pages) {
        static Content of(Path file) throws IOException {
            byte[] bytes = Files.readAllBytes(file);
            Map<Integer, ByteBuffer> pages = new HashMap<>();
            for (int at = 0; at < bytes.length; at += 4096) {
                byte[] page = Arrays.copyOfRange(bytes, at, Math.min(at + 4096, bytes.length));
                if (!Arrays.equals(page, new byte[page.length])) {
                    pages.put(at, ByteBuffer.wrap(page));
                }
            }
            return new Content(bytes.length, pages);
        }
    }

    /** The files that a crash leaves.
     * @param step the operation that was running
     * @param answered whether that operation had been answered, and so must stay done
     * @param flushedCount the last number that the host had flushed */
    record Crash(int step, boolean answered, long flushedCount, Map<String, Content> files) {
        void restoreIn(Path target) throws IOException {
            for (Map.Entry<String, Content> entry : files.entrySet()) {
                Path path = target.resolve(entry.getKey());
                Files.createDirectories(path.getParent());
                try (RandomAccessFile file = new RandomAccessFile(path.toFile(), "rw")) {
                    file.setLength(entry.getValue().size);
                    for (Map.Entry<Integer, ByteBuffer> page :
                            entry.getValue().pages.entrySet()) {
                        file.seek(page.getKey());
                        file.write(page.getValue().array());
                    }
                }
            }
        }
    }

    CrashRecorder(Path folder) {
        this.folder = folder;
    }

    /**
     * Returns an environment that reports to this recorder. {@code betweenSteps} runs after each write of a state file.
     */
    Environment watch(Environment base, Runnable betweenSteps) {
        StateStore files = base.state();
        return base.withDisks(real -> new HookedDisks(real, this::onDiskOp)).withState(new StateStore() {
            @Override
            public <T> Optional<T> read(String name, Function<List<StateRow>, T> decoder) {
                return files.read(name, decoder);
            }

            @Override
            public void write(String name, List<StateRow> rows) {
                recordAround(() -> files.write(name, rows));
                betweenSteps.run();
            }

            @Override
            public void remove(String name) {
                recordAround(() -> files.remove(name));
            }

            @Override
            public List<String> names(String prefix) {
                return files.names(prefix);
            }
        });
    }

    private synchronized void recordAround(Runnable change) {
        record(false);
        change.run();
        record(false);
    }

    private synchronized int onDiskOp(DiskOp op, Path file) {
        if (op.kind() == DiskOp.Kind.SYNC && Files.exists(file)) {
            recordAround(
                    () -> synced.put(folder.relativize(file).toString(), TargetFixture.call(() -> Content.of(file))));
        } else if (op.kind() == DiskOp.Kind.WRITE) {
            record(false);
        }
        return HookedDisks.PASS;
    }

    synchronized void onStep(int index) {
        step = index;
    }

    synchronized void onFlushed(long count) {
        flushedCount = count;
    }

    /** Records the crashes of this moment. */
    synchronized void record(boolean answered) {
        Map<String, Content> now = readFiles();
        // The target creates and deletes images without this recorder, so each such change is also tried alone.
        for (String name :
                Stream.concat(previous.keySet().stream(), now.keySet().stream()).toList()) {
            if (name.endsWith(".img") && previous.containsKey(name) != now.containsKey(name) && !answered) {
                Map<String, Content> partly = new HashMap<>(now);
                partly.compute(name, (_, present) -> present == null ? previous.get(name) : new Content(0, Map.of()));
                add(partly, false);
            }
        }
        add(now, answered);
        Map<String, Content> durable = new HashMap<>(now);
        durable.replaceAll((name, content) -> !name.endsWith(".img")
                ? content
                : new Content(content.size, synced.containsKey(name) ? synced.get(name).pages : Map.of()));
        add(durable, answered);
        previous = now;
    }

    /** Keeps one crash for each set of files, with the strictest of its demands. */
    private void add(Map<String, Content> files, boolean answered) {
        if (step >= 0) {
            crashes.merge(
                    files,
                    new Crash(step, answered, flushedCount, files),
                    (old, next) ->
                            new Crash(old.answered ? old.step : step, old.answered || answered, flushedCount, files));
        }
    }

    private Map<String, Content> readFiles() {
        Map<String, Content> files = new HashMap<>();
        for (String name : FOLDERS) {
            for (File file :
                    Objects.requireNonNullElse(folder.resolve(name).toFile().listFiles(File::isFile), new File[0])) {
                try {
                    files.put(name + "/" + file.getName(), Content.of(file.toPath()));
                } catch (IOException e) {
                    // The image has been deleted meanwhile.
                }
            }
        }
        return files;
    }

    /** Ends the recording, and returns the crashes. */
    synchronized List<Crash> finish() {
        step = -1;
        return List.copyOf(crashes.values());
    }
}
