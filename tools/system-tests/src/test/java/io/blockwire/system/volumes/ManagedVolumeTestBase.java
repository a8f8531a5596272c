package io.blockwire.system.volumes;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/**
 * The base class of tests that each start a target with the folder storages a and b, and can disturb its disks. The
 * test's thread owns it.
 */
@Timeout(120)
abstract class ManagedVolumeTestBase {
    static final int MIB = 1 << 20;
    static final String STORAGES = TargetFolder.storage("a", "a") + TargetFolder.storage("b", "b");
    static final String IN_A = "{'storage': 'a', 'size_bytes': 4194304}";
    static final String HOST = "{'host': '" + TargetFolder.HOST + "'}";

    @TempDir
    Path folder;

    RunningTarget target;
    CheckedApi api;
    volatile HookedDisks.Hook disks = (_, _) -> HookedDisks.PASS;

    /** Starts or restarts the target. */
    void start(String tables) {
        stop();
        TargetFolder.configure(folder, tables);
        target = new RunningTarget(
                folder, base -> base.withDisks(real -> new HookedDisks(real, (op, file) -> disks.decide(op, file))));
        api = target.api;
    }

    @AfterEach
    void stop() {
        disks = (_, _) -> HookedDisks.PASS;
        if (target != null) {
            target.close();
            target = null;
        }
    }

    List<String> imagesIn(String storage) {
        return TargetFolder.imagesIn(folder.resolve(storage));
    }

    static boolean isIn(String storage, Path file) {
        return file.getParent().endsWith(storage);
    }

    static void assertError(CheckedApi.Response response, int status, String code, String... texts) {
        assertThat(response.status() + " " + response.code())
                .as(() -> response.json().toString())
                .isEqualTo(status + " " + code);
        Stream.of(texts).forEach(text -> assertThat(response.message()).contains(text));
    }
}
