package io.blockwire.tools.volume;

import com.fasterxml.jackson.databind.JsonNode;
import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.disk.Extent;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.target.copy.ChangedExtent;
import io.blockwire.target.copy.ImageComparison;
import io.blockwire.target.managed.SnapshotName;
import io.blockwire.tools.client.ApiClient;
import io.blockwire.tools.text.Json;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A snapshot as a client reads it. Every request names its UUID, so it fails if another snapshot has taken the name.
 * Thread-safe.
 */
record RemoteSnapshot(ApiClient client, SnapshotName name, String uuid, long size) {
    static RemoteSnapshot find(ApiClient client, SnapshotName name) {
        JsonNode found = client.get(Arguments.snapshotPath(name));
        return new RemoteSnapshot(
                client,
                name,
                found.path("uuid").asText(),
                found.path("size_bytes").asLong());
    }

    /** Returns the next page of the changes since {@code old}, or of the allocated extents if that is null. */
    ImageComparison.Page changes(@Nullable RemoteSnapshot old, long offset) {
        JsonNode page = client.get(Arguments.snapshotPath(name) + "/changes?uuid=" + ApiClient.encode(uuid) + "&offset="
                + offset
                + (old == null
                        ? ""
                        : "&since=" + ApiClient.encode(old.name.name()) + "&since_uuid=" + ApiClient.encode(old.uuid)));
        List<ChangedExtent> extents = page.path("extents")
                .valueStream()
                .map(each -> new ChangedExtent(
                        new Extent(
                                each.path("offset").asLong(),
                                each.path("length").asLong()),
                        each.path("zeroes").asBoolean()))
                .toList();
        long end = page.path("next_offset").asLong(size);
        if (!page.path("extents").isArray()
                || end <= offset
                || end > size
                || extents.stream()
                        .map(ChangedExtent::extent)
                        .anyMatch(each ->
                                each.offset() < offset || each.length() <= 0 || each.length() > end - each.offset())) {
            throw new FabricException("the daemon's list of changes does not fit the snapshot");
        }
        return new ImageComparison.Page(extents, end);
    }

    /** Throws unless this client may read the snapshot's data, and the daemon can open it and {@code old}. */
    void checkReadable(@Nullable RemoteSnapshot old) {
        Stream.concat(Stream.of(this), Stream.ofNullable(old)).forEach(each -> {
            try (InputStream in = each.read(List.of(new Extent(0, Math.min(each.size, Memory.PAGE))))) {
                in.transferTo(OutputStream.nullOutputStream());
            } catch (IOException e) {
                throw new FabricException("the daemon has not sent the data of " + each.name + "; repeat the command");
            }
        });
    }

    /** Returns the data of the extents, one after the other. The caller must close the stream. */
    InputStream read(List<Extent> extents) {
        return client.open(
                "POST", Arguments.snapshotPath(name) + "/data", Json.object("uuid", uuid, "extents", extents));
    }
}
