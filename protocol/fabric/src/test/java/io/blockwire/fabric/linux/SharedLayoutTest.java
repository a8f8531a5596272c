package io.blockwire.fabric.linux;

import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.bindings.rdma.ibv_context;
import io.blockwire.bindings.rdma.pthread_mutex_t;
import java.io.IOException;
import java.lang.classfile.ClassFile;
import java.lang.classfile.constantpool.MethodRefEntry;
import java.lang.classfile.constantpool.PoolEntry;
import java.lang.foreign.GroupLayout;
import java.lang.foreign.MemoryLayout;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/**
 * Guards the one difference that {@code regenerate} allows between the bindings that the architectures share: glibc's
 * mutex has 40 bytes on x86-64 and 48 on aarch64. The bindings have the shorter one, so in a struct that contains a
 * mutex, they are right for aarch64 only up to that mutex.
 */
class SharedLayoutTest {
    private static final String RDMA = "io/blockwire/bindings/rdma/";
    private static final Set<String> NEED_THE_WHOLE_SIZE = Set.of("allocate", "allocateArray", "asSlice");

    @Test
    void blockwireUsesNothingThatALongerMutexMoves() throws Exception {
        List<String> calls = callsOfRdmaBindings();
        assertThat(calls).contains("ibv_qp.qp_num$offset");
        for (String call : calls) {
            assertThat(dependsOnMutexSize(call)).as(call).isFalse();
        }
    }

    @Test
    void theCheckTellsFieldsAfterTheMutexFromFieldsBeforeIt() throws Exception {
        assertThat(dependsOnMutexSize("ibv_context.abi_compat$offset")).isTrue();
        assertThat(dependsOnMutexSize("ibv_qp.events_completed")).isTrue();
        assertThat(dependsOnMutexSize("ibv_qp.allocate")).isTrue();
        assertThat(dependsOnMutexSize("ibv_context.async_fd")).isFalse();
        assertThat(dependsOnMutexSize("ibv_sge.allocate")).isFalse();
    }

    /** Returns each method of the RDMA bindings that this module calls, as "class.method". */
    private static List<String> callsOfRdmaBindings() throws Exception {
        Path fabric =
                Path.of(Abi.class.getResource("Abi.class").toURI()).getParent().getParent();
        List<String> calls = new ArrayList<>();
        try (Stream<Path> files = Files.walk(fabric)) {
            for (Path file :
                    files.filter(each -> each.toString().endsWith(".class")).toList()) {
                addCalls(file, calls);
            }
        }
        return calls;
    }

    private static void addCalls(Path classFile, List<String> calls) throws IOException {
        for (PoolEntry entry : ClassFile.of().parse(classFile).constantPool()) {
            if (entry instanceof MethodRefEntry method
                    && method.owner().asInternalName().startsWith(RDMA)) {
                calls.add(method.owner().asInternalName().substring(RDMA.length()) + "." + method.name());
            }
        }
    }

    private static boolean dependsOnMutexSize(String call) throws ReflectiveOperationException {
        String owner = call.substring(0, call.indexOf('.'));
        String member = call.substring(owner.length() + 1).replaceFirst("\\$.*", "");
        Class<?> binding = Class.forName(
                ibv_context.class.getPackageName() + "." + owner, false, ibv_context.class.getClassLoader());
        if (Stream.of(binding.getMethods()).noneMatch(method -> method.getName().equals("layout"))) {
            return false;
        }
        GroupLayout struct = (GroupLayout) binding.getMethod("layout").invoke(null);
        if (NEED_THE_WHOLE_SIZE.contains(member)) {
            return hasMutex(struct);
        }
        return struct.memberLayouts().stream()
                .dropWhile(field -> !hasMutex(field))
                .skip(1)
                .anyMatch(field -> field.name().orElse("").equals(member));
    }

    private static boolean hasMutex(MemoryLayout layout) {
        return layout.withoutName().equals(pthread_mutex_t.layout().withoutName())
                || (layout instanceof GroupLayout group
                        && group.memberLayouts().stream().anyMatch(SharedLayoutTest::hasMutex));
    }
}
