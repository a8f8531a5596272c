package io.blockwire.system.volumes;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import io.blockwire.fabric.testing.CephTestCluster;
import io.blockwire.target.testing.TargetFixture;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import java.util.zip.CRC32C;

/**
 * Describes all volumes, snapshots and images of a target in lines of text, so that two states can be compared. It
 * leaves out each volume's first page, which {@link OperationCycle}'s host keeps writing. Stateless.
 */
public final class VolumeInventory {
    private static final int FIRST_PAGE = 4096;

    private VolumeInventory() {}

    /** {@code folder} is a {@link TargetFolder}. Throws an {@link AssertionError} if an image is removed meanwhile. */
    public static List<String> of(CheckedApi api, Path folder) {
        List<String> lines = new ArrayList<>();
        for (JsonNode volume : api.get("volumes").path("volumes")) {
            lines.add(Stream.of("name", "storage", "state", "operation", "size_bytes", "limits", "hosts")
                            .map(key -> volume.path(key).toString())
                            .collect(Collectors.joining(" "))
                    + " " + checksum(dataOf(volume)));
        }
        for (JsonNode each : api.get("snapshots").path("snapshots")) {
            String volume = each.path("volume").asText();
            String name = each.path("name").asText();
            lines.add(volume + "@" + name + " in " + each.path("storage") + " " + checksum(api.dataOf(volume, name)));
        }
        for (JsonNode storage : api.get("storages").path("storages")) {
            List<String> images = storage.path("kind").asText().equals("ceph")
                    ? imagesIn(CephTestCluster.shared())
                    : TargetFolder.imagesIn(Path.of(storage.path("source").asText()));
            lines.add(storage.path("name") + " has " + images.size() + " images, provisioned "
                    + storage.path("provisioned_bytes") + ", problem " + storage.path("problem"));
        }
        lines.add(Stream.of(folder.resolve("state").toFile().list())
                        .filter(name -> name.endsWith(".record"))
                        .count() + " records");
        return lines;
    }

    /** Reads a volume's image, without the target's help. */
    public static byte[] dataOf(JsonNode volume) {
        String source = volume.path("source").asText();
        return Arrays.copyOf(
                source.startsWith("rbd:")
                        ? CephTestCluster.shared().export(source.substring("rbd:".length()))
                        : TargetFixture.call(() -> Files.readAllBytes(Path.of(source.replaceFirst("^file:", "")))),
                volume.path("size_bytes").asInt());
    }

    private static String checksum(byte[] data) {
        CRC32C checksum = new CRC32C();
        checksum.update(data, FIRST_PAGE, data.length - FIRST_PAGE);
        return data.length + ":" + checksum.getValue();
    }

    /** Returns the pool's managed images and their snapshots, including the images in its trash. */
    public static List<String> imagesIn(CephTestCluster ceph) {
        // Ceph 16's `rbd ls --long` would list the snapshots too, but sometimes crashes.
        Stream<String> images = new String(ceph.rbd("ls"), UTF_8).lines().filter(name -> name.startsWith("blockwire."));
        return Stream.concat(
                        images.flatMap(name -> Stream.concat(
                                Stream.of(name),
                                new String(ceph.rbd("snap", "ls", name), UTF_8)
                                        .lines()
                                        .skip(1))),
                        new String(ceph.rbd("trash", "ls", "--all"), UTF_8)
                                .lines()
                                .filter(line -> line.contains("blockwire.")))
                .toList();
    }
}
