package io.blockwire.fabric.verbs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.blockwire.fabric.rdma.SendWr;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.GroupLayout;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.StructLayout;
import java.lang.foreign.ValueLayout;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Checks the size and field offsets of the generated rdma and libc structs against gcc and this machine's headers. */
class StructLayoutTest {
    private static final Path SYMBOLS = Path.of("../bindings/symbols");

    @TempDir
    Path folder;

    @BeforeEach
    void needsTheHeaders() {
        assumeTrue(!Boolean.getBoolean("blockwire.test.emulated"), "needs a gcc for the JVM's architecture");
        boolean present =
                Files.exists(Path.of("/usr/include/rdma/rdma_cma.h")) && Files.exists(Path.of("/usr/bin/gcc"));
        assumeTrue(present || System.getenv("CI") != null, "needs gcc and librdmacm-dev");
    }

    @ParameterizedTest
    @CsvSource({"rdma,300", "libc,15"})
    void everySizeAndOffsetMatchesGcc(String library, int atLeast) throws Exception {
        List<String> assertions = new ArrayList<>();
        for (String line : Files.readAllLines(SYMBOLS.resolve(library + "_h.txt"))) {
            List<String> words = List.of(line.split(" "));
            for (String name : line.startsWith("struct ") ? words.subList(1, words.size()) : List.<String>of()) {
                Class<?> binding = Class.forName("io.blockwire.bindings." + library + "." + name);
                GroupLayout layout = (GroupLayout) binding.getMethod("layout").invoke(null);
                if (layout.memberLayouts().stream().noneMatch(StructLayoutTest::isMutex)) {
                    assertions.add("sizeof(struct " + name + ") == " + layout.byteSize());
                }
                if (!isGlibcInternal(name)) {
                    addOffsets(name, "", layout, 0, assertions);
                }
            }
        }
        assertThat(assertions).hasSizeGreaterThan(atLeast);
        assertThat(compile(library, assertions)).isEmpty();
    }

    @Test
    void aWrongOffsetIsDetected() throws Exception {
        assertThat(compile("rdma", List.of("offsetof(struct ibv_wc, qp_num) == 24")))
                .contains("static assertion failed");
    }

    @Test
    void theSendWrAccessorsUseTheOffsetsThatGccComputes() throws Exception {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment wr = arena.allocate(SendWr.SIZE, 8);
            SendWr.putRemote(wr.address(), 0x71, 0x72);
            SendWr.putBind(wr.address(), 0x73, 0x74, 0x75, 0x76, 0x77, 0x78);
            List<String> fields = List.of(
                    "wr.rdma.remote_addr",
                    "wr.rdma.rkey",
                    "bind_mw.mw",
                    "bind_mw.rkey",
                    "bind_mw.bind_info.mr",
                    "bind_mw.bind_info.addr",
                    "bind_mw.bind_info.length",
                    "bind_mw.bind_info.mw_access_flags");
            String bytes = new String(wr.toArray(ValueLayout.JAVA_BYTE), StandardCharsets.ISO_8859_1);
            List<String> assertions = IntStream.range(0, fields.size())
                    .mapToObj(i -> "offsetof(struct ibv_send_wr, " + fields.get(i) + ") == " + bytes.indexOf(0x71 + i))
                    .toList();
            assertThat(compile("rdma", assertions)).isEmpty();
        }
    }

    /**
     * Returns whether {@code name} is the inside of a glibc mutex or condition variable. Such fields are not checked:
     * their layout changes between glibc releases while the size stays the same, and Blockwire never reads them.
     */
    private static boolean isGlibcInternal(String name) {
        return name.equals("__data") || name.startsWith("__pthread");
    }

    /** What follows a mutex has other offsets on aarch64. {@code SharedLayoutTest} checks that it is never used. */
    private static boolean isMutex(MemoryLayout member) {
        return member.name().orElse("").equals("mutex");
    }

    private static void addOffsets(
            String struct, String prefix, GroupLayout group, long base, List<String> assertions) {
        long offset = base;
        for (MemoryLayout member : group.memberLayouts()) {
            String name = member.name().orElse("$padding");
            if (!name.startsWith("$")) {
                assertions.add("offsetof(struct " + struct + ", " + prefix + name + ") == " + offset);
            }
            if (isMutex(member)) {
                return;
            } else if (member instanceof GroupLayout nested && !isGlibcInternal(name)) {
                addOffsets(struct, name.startsWith("$") ? prefix : prefix + name + ".", nested, offset, assertions);
            }
            offset += group instanceof StructLayout ? member.byteSize() : 0;
        }
    }

    /** Compiles each expression as a static assertion. Returns gcc's error output, or "" if all assertions hold. */
    private String compile(String library, List<String> assertions) throws IOException, InterruptedException {
        StringBuilder source =
                new StringBuilder(Files.readString(SYMBOLS.resolve(library + ".h")) + "#include <stddef.h>\n");
        assertions.forEach(assertion -> source.append("_Static_assert(" + assertion + ", \"" + assertion + "\");\n"));
        Path file = Files.writeString(folder.resolve("assertions.c"), source);
        Process gcc = new ProcessBuilder("gcc", "-fsyntax-only", file.toString())
                .redirectErrorStream(true)
                .start();
        String errors = new String(gcc.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
        return gcc.waitFor() == 0 ? "" : "gcc failed: " + errors;
    }
}
