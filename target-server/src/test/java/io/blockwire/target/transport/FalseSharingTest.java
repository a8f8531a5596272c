package io.blockwire.target.transport;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.linux.SocketAddresses;
import io.blockwire.fabric.loop.Fifo;
import io.blockwire.fabric.net.SocketOutputQueue;
import io.blockwire.fabric.rdma.SendQueue;
import io.blockwire.target.testing.Capsule;
import io.blockwire.target.testing.HostFleet;
import io.blockwire.target.testing.RawRdmaQueue;
import io.blockwire.target.testing.ScsiHost;
import io.blockwire.target.testing.SrpHost;
import io.blockwire.target.testing.TargetFixture;
import io.blockwire.target.testing.TargetTestBase;
import io.blockwire.target.testing.TestSettings;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Collection;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/**
 * Tests that the objects which a poller writes during I/O are padded, so that they share no cache line with another
 * poller's objects. Requests and buffer segments need no padding, because each poller's are created in large groups.
 */
class FalseSharingTest extends TargetTestBase {
    private static final String LISTEN =
            "listen = ['nvme+rdma://127.0.0.1:4420', 'iser://127.0.0.1:3260', 'nvme+tcp://127.0.0.1:0',"
                    + " 'iscsi://127.0.0.1:0', 'srp://127.0.0.1']\n";
    private static final int VOLUME_BYTES = 16 << 20;

    /** Requests, the parts of them that other objects refer to, and buffer segments. */
    private static final Set<String> GROUPED =
            Set.of("Request", "Command", "ScsiTask", "DiskOp", "RangeNode", "Segment");

    private final Map<Class<?>, List<Field>> fieldsByClass = new HashMap<>();
    private final Set<Class<?>> written = new HashSet<>();

    /** The values of each object's fields, when they were last read. */
    private final Map<Object, List<Object>> values = new IdentityHashMap<>();

    @Test
    void everyClassThatAPollerWritesDuringIoIsPadded() {
        fixture.withDefaultsOn(limits -> TestSettings.withCores(limits, 4))
                .start(LISTEN + TargetFixture.export("default", "a.img,size=16M"));
        RawRdmaQueue nvme = fixture.io();
        ScsiHost iser = ScsiHost.connectTo(fixture.target, 1).login();
        SrpHost srp = SrpHost.loggedIn(fixture.target, 4);
        try (HostFleet tcp =
                new HostFleet(fixture.target::stepTarget, () -> fixture.target.skip(Duration.ofMillis(1)))) {
            tcp.attachNvme(listener(2), "default", Capsule.HOST);
            tcp.attachIscsi(listener(3), "default", ScsiHost.NAME + 2);
            Runnable load = () -> {
                assertOk(nvme.writing(Capsule.write(0, 512), filled(256 << 10, 1)));
                nvme.reading(Capsule.read(0, 8), 4096);
                iser.writeBlocks(0, filled(64 << 10, 2));
                iser.readBlocks(0, 4096);
                srp.writeBlocks(0, filled(64 << 10, 3));
                srp.readBlocks(0, 4096);
                tcp.runVerified(2, VOLUME_BYTES);
            };
            load.run();
            findObjects(fixture.target.target);
            fixture.target.afterEachStep(this::noteWrites);
            load.run();
            fixture.target.afterEachStep(() -> {});
        }

        assertThat(written).contains(Fifo.class, SendQueue.class, SocketOutputQueue.class);
        assertThat(written)
                .filteredOn(type -> !type.getName().matches(".*\\.(testing|soft)\\..*") && type != Fifo.Member.class)
                .filteredOn(
                        type -> !Arrays.toString(type.getDeclaredAnnotations()).contains(".Contended("))
                .as("classes without @Contended")
                .isEmpty();
    }

    private InetSocketAddress listener(int index) {
        return SocketAddresses.resolve(fixture.target.target.ports().get(index).address());
    }

    private void findObjects(Object root) {
        Deque<Object> next = new ArrayDeque<>(List.of(root));
        while (!next.isEmpty()) {
            Object object = next.remove();
            if (!values.containsKey(object)
                    && ownClasses(object.getClass()).map(Class::getSimpleName).noneMatch(GROUPED::contains)) {
                values.put(object, read(object));
                Stream.concat(values.get(object).stream(), elements(object))
                        .filter(Objects::nonNull)
                        .forEach(next::add);
            }
        }
    }

    private static Stream<?> elements(Object object) {
        return switch (object) {
            case Object[] array -> Arrays.stream(array);
            case Collection<?> collection -> collection.stream();
            case Map<?, ?> map -> map.values().stream();
            default -> Stream.empty();
        };
    }

    private void noteWrites() {
        values.replaceAll((object, before) -> {
            List<Object> now = read(object);
            IntStream.range(0, now.size())
                    .filter(i -> now.get(i) != before.get(i) && !Objects.equals(now.get(i), before.get(i)))
                    .forEach(i -> written.add(fields(object.getClass()).get(i).getDeclaringClass()));
            return now;
        });
    }

    private List<Object> read(Object object) {
        return fields(object.getClass()).stream()
                .map(field -> TargetFixture.call(() -> field.get(object)))
                .toList();
    }

    private List<Field> fields(Class<?> ofClass) {
        return fieldsByClass.computeIfAbsent(
                ofClass,
                _ -> ownClasses(ofClass)
                        .flatMap(type -> Arrays.stream(type.getDeclaredFields()))
                        .filter(field -> !Modifier.isStatic(field.getModifiers()) && field.trySetAccessible())
                        .toList());
    }

    /** Returns a class and its superclasses, as far as they are Blockwire's. */
    private static Stream<Class<?>> ownClasses(Class<?> first) {
        return Stream.iterate(first, type -> type.getName().startsWith("io.blockwire."), Class::getSuperclass);
    }
}
