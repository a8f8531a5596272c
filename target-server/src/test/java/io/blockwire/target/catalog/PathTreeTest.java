package io.blockwire.target.catalog;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Tests the scan for changed paths. */
class PathTreeTest {
    @Test
    void aFileThatChangesWithoutItsFolderIsFoundOnceTheMountsHaveChanged(@TempDir Path folder) throws IOException {
        Path mounts = Files.writeString(folder.resolve("mountinfo"), "one mount");
        Path image = Files.createFile(folder.resolve("a.img"));
        PathTree<String> tree = new PathTree<>(List.of(new PathTree.Leaf<>(image, "a")), mounts);
        assertThat(List.of(tree.scan(), tree.scan(), tree.scan())).containsExactly(List.of("a"), List.of(), List.of());

        Files.writeString(image, "as if another file were mounted here");
        assertThat(tree.scan()).isEmpty();
        Files.writeString(mounts, "two mounts");
        assertThat(tree.scan()).containsExactly("a");
    }
}
