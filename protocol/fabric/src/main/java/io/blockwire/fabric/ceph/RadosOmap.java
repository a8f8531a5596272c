package io.blockwire.fabric.ceph;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.blockwire.bindings.ceph.ceph_h;
import io.blockwire.fabric.Closer;
import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.linux.Errno;
import io.blockwire.fabric.linux.Memory;
import java.lang.foreign.Arena;
import java.lang.foreign.ValueLayout;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import java.util.function.BiConsumer;
import java.util.stream.LongStream;

/**
 * The omap (key-value store) of one RADOS object. Immutable, so any thread may use it.
 *
 * @param pool the pool's {@code rados_ioctx_t}
 * @param name the object's name
 */
record RadosOmap(long pool, String name) implements SharedMap {
    /**
     * The operation flag that lets omap writes proceed in a full pool. The omap takes almost no space. A gateway keeps
     * its heartbeat there, and can serve reads only while it keeps writing that heartbeat.
     */
    private static final int FLAGS = ceph_h.LIBRADOS_OPERATION_FULL_TRY();

    /** The most keys that one request lists, which is the limit of an OSD with default settings. */
    private static final int KEYS_PER_REQUEST = 1024;

    /** Creates the object if it does not exist. */
    void create() {
        boolean _ = write((_, op) -> Librados.WRITE_OP_CREATE.call(op, ceph_h.LIBRADOS_CREATE_IDEMPOTENT(), 0));
    }

    @Override
    public Map<String, String> get(Collection<String> keys) {
        Map<String, String> texts = new HashMap<>();
        getBytes(keys).forEach((key, value) -> texts.put(key, new String(value, UTF_8)));
        return texts;
    }

    /** Returns the raw values of {@code keys}. A key that does not exist is omitted. */
    Map<String, byte[]> getBytes(Collection<String> keys) {
        return read((arena, op, iterator) ->
                Librados.READ_OP_OMAP_GET_VALS_BY_KEYS.call(op, strings(arena, keys), keys.size(), iterator, 0));
    }

    @Override
    public List<String> keys(String prefix) {
        TreeSet<String> found = new TreeSet<>();
        for (boolean more = true; more; ) {
            String after = found.isEmpty() ? prefix : found.last();
            more = found.addAll(read((arena, op, iterator) -> Librados.READ_OP_OMAP_GET_KEYS2.call(
                            op,
                            Librados.cString(arena, after),
                            KEYS_PER_REQUEST,
                            iterator,
                            Librados.outParameter(arena),
                            0))
                    .keySet()
                    .stream()
                    .filter(key -> key.startsWith(prefix))
                    .toList());
        }
        return List.copyOf(found);
    }

    /** Adds the step to a read operation that fills an omap iterator. */
    private interface ReadStep {
        void addTo(Arena arena, long op, long iterator);
    }

    private Map<String, byte[]> read(ReadStep step) {
        try (Arena arena = Arena.ofConfined();
                Closer closer = new Closer()) {
            long op = Librados.CREATE_READ_OP.pointer();
            closer.defer(() -> Librados.RELEASE_READ_OP.call(op));
            long iterator = Librados.outParameter(arena);
            step.addTo(arena, op, iterator);
            closer.defer(() -> Librados.OMAP_GET_END.call(Memory.getLong(iterator)));
            Librados.checked("reading " + name, Librados.READ_OP_OPERATE, op, pool, Librados.cString(arena, name), 0);
            return entries(arena, Memory.getLong(iterator));
        }
    }

    private static Map<String, byte[]> entries(Arena arena, long iterator) {
        Map<String, byte[]> found = new HashMap<>();
        long key = Librados.outParameter(arena);
        long value = Librados.outParameter(arena);
        long keyLength = Librados.outParameter(arena);
        long valueLength = Librados.outParameter(arena);
        Librados.OMAP_GET_NEXT2.call(iterator, key, value, keyLength, valueLength);
        while (Memory.getLong(key) != 0) {
            found.put(new String(bytesAt(key, keyLength), UTF_8), bytesAt(value, valueLength));
            Librados.OMAP_GET_NEXT2.call(iterator, key, value, keyLength, valueLength);
        }
        return found;
    }

    private static byte[] bytesAt(long pointer, long length) {
        return Memory.view(Memory.getLong(pointer), Memory.getLong(length)).toArray(ValueLayout.JAVA_BYTE);
    }

    @Override
    public boolean put(Map<String, String> expected, Map<String, String> values) {
        List<String> keys = values.keySet().stream()
                .filter(key -> !"".equals(values.get(key)))
                .toList();
        List<String> removed = values.keySet().stream()
                .filter(key -> "".equals(values.get(key)))
                .toList();
        List<String> texts = keys.stream().map(values::get).toList();
        return write((arena, op) -> {
            expected.forEach((key, value) -> Librados.WRITE_OP_OMAP_CMP.call(
                    op,
                    Librados.cString(arena, key),
                    ceph_h.LIBRADOS_CMPXATTR_OP_EQ(),
                    arena.allocateFrom(value).address(),
                    value.getBytes(UTF_8).length,
                    0));
            Librados.WRITE_OP_OMAP_SET2.call(
                    op,
                    strings(arena, keys),
                    strings(arena, texts),
                    lengths(arena, keys),
                    lengths(arena, texts),
                    keys.size());
            if (!removed.isEmpty()) {
                Librados.WRITE_OP_OMAP_RM_KEYS2.call(
                        op, strings(arena, removed), lengths(arena, removed), removed.size());
            }
        });
    }

    /** Runs one atomic write operation, which {@code steps} builds. Returns false if an omap comparison failed. */
    private boolean write(BiConsumer<Arena, Long> steps) {
        long op = Librados.CREATE_WRITE_OP.pointer();
        try (Arena arena = Arena.ofConfined()) {
            steps.accept(arena, op);
            Librados.checked(
                    "writing " + name, Librados.WRITE_OP_OPERATE, op, pool, Librados.cString(arena, name), 0, FLAGS);
            return true;
        } catch (FabricException e) {
            if (e.errno() != Errno.ECANCELED) {
                throw e;
            }
            return false;
        } finally {
            Librados.RELEASE_WRITE_OP.call(op);
        }
    }

    private static long strings(Arena arena, Collection<String> texts) {
        return array(
                arena, texts.stream().mapToLong(text -> arena.allocateFrom(text).address()));
    }

    private static long lengths(Arena arena, Collection<String> texts) {
        return array(arena, texts.stream().mapToLong(text -> text.getBytes(UTF_8).length));
    }

    private static long array(Arena arena, LongStream words) {
        return arena.allocateFrom(ValueLayout.JAVA_LONG, words.toArray()).address();
    }
}
