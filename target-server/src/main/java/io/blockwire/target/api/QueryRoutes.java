package io.blockwire.target.api;

import io.blockwire.fabric.disk.Extent;
import io.blockwire.target.config.Export;
import io.blockwire.target.config.HostSettings;
import io.blockwire.target.config.Limits;
import io.blockwire.target.config.ServiceConfig;
import io.blockwire.target.managed.SnapshotInfo;
import io.blockwire.target.managed.SnapshotName;
import io.blockwire.target.managed.SnapshotReader;
import io.blockwire.target.managed.VolumeDirectory;
import io.blockwire.target.managed.VolumeInfo;
import io.blockwire.wire.text.InputException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * The routes that read storages, volumes, snapshots and the configuration. They may block on a storage. Thread-safe.
 */
record QueryRoutes(VolumeDirectory directory, SnapshotReader snapshots, Views views) {
    /** The most extents, and the most bytes, that one request reads from a snapshot. */
    private static final int MAX_READ_EXTENTS = 4096;

    private static final long MAX_READ_BYTES = 256L << 20;

    Reply storages(Call call) {
        return Reply.ok(Views.object(
                "storages",
                directory.storages(call.caller()).stream().map(Views::storage).toList()));
    }

    /**
     * Builds one page of a list that is in the order of its items' names. {@code next} is the last name, if more
     * follow.
     */
    private static <T> Reply page(
            Call call, String key, Stream<T> items, Function<T, String> nameOf, Function<T, Object> view) {
        List<T> found = items.limit(call.limit() + 1L).toList();
        return Reply.ok(Views.object(
                key,
                found.stream().limit(call.limit()).map(view).toList(),
                "next",
                found.size() > call.limit() ? nameOf.apply(found.get(call.limit() - 1)) : null));
    }

    Reply volumes(Call call) {
        call.text("storage").ifPresent(name -> directory.checkStorage(call.caller(), name));
        Stream<VolumeInfo> volumes = directory
                .volumes(call.caller(), call.text("after").orElse(""))
                .filter(volume ->
                        call.text("storage").map(volume.storage()::equals).orElse(true));
        return page(call, "volumes", volumes, VolumeInfo::name, views::volume);
    }

    Reply volume(Call call) {
        if (call.flag("report_hidden")) {
            directory.checkNotHidden(call.caller(), call.volume());
        }
        VolumeInfo info = directory.volume(call.caller(), call.volume());
        Optional.ofNullable(info.entry().volume()).ifPresent(volume -> {
            volume.store().measureAllocation();
            volume.activity().onChange();
        });
        return Reply.ok(views.volume(info));
    }

    /** Lists snapshots. A page has all snapshots of each volume that it reaches, so it may exceed the limit. */
    Reply snapshots(Call call) {
        Iterator<List<SnapshotInfo>> volumes = call.text("volume")
                .map(name -> Stream.of(directory.snapshots(call.caller(), name)))
                .orElseGet(() -> directory.snapshotsByVolume(
                        call.caller(), call.text("after").orElse("")))
                .iterator();
        List<SnapshotInfo> page = new ArrayList<>();
        while (page.size() < call.limit() && volumes.hasNext()) {
            volumes.next().stream()
                    .filter(each -> call.text("name")
                            .map(each.snapshot().name()::equals)
                            .orElse(true))
                    .forEach(page::add);
        }
        return Reply.ok(Views.object(
                "snapshots",
                page.stream().map(Views::snapshot).toList(),
                "next",
                volumes.hasNext() ? page.getLast().volume() : null));
    }

    Reply snapshot(Call call) {
        return Reply.ok(Views.snapshot(directory.snapshot(call.caller(), call.snapshot())));
    }

    Reply changes(Call call) {
        SnapshotReader.Choice since = call.text("since")
                .map(name -> choose(new SnapshotName(call.volume(), name), call.text("since_uuid")))
                .orElse(null);
        return Reply.ok(Views.changes(snapshots.changes(
                call.caller(),
                choose(call.snapshot(), call.text("uuid")),
                since,
                call.number("offset", 0, 0, Limits.VOLUME_BYTES))));
    }

    private static SnapshotReader.Choice choose(SnapshotName name, Optional<String> uuid) {
        return new SnapshotReader.Choice(name, uuid.map(Call::parseUuid).orElse(null));
    }

    Reply data(Call call) {
        call.checkNotReadOnly();
        JsonFields body = call.json("uuid", "extents");
        SnapshotReader.Choice choice = choose(call.snapshot(), body.text("uuid"));
        List<Extent> extents = body.objects("extents", "offset", "length").stream()
                .map(each -> new Extent(each.requiredNumber("offset"), each.requiredNumber("length")))
                .toList();
        InputException.checkRange("the number of extents", extents.size(), 1, MAX_READ_EXTENTS);
        long length = extents.stream()
                .mapToLong(extent -> Math.min(extent.length(), Limits.VOLUME_BYTES))
                .sum();
        InputException.checkRange("the extents' total length", length, 1, MAX_READ_BYTES);
        return new Reply.Bytes(length, sink -> snapshots.read(call.caller(), choice, extents, sink));
    }

    Reply exports(Call call) {
        call.checkAdmin();
        String after = call.text("after").orElse("");
        return page(
                call,
                "exports",
                directory.configuration().exports().stream()
                        .filter(export -> export.name().compareTo(after) > 0)
                        .sorted(Comparator.comparing(Export::name)),
                Export::name,
                views::export);
    }

    Reply hosts(Call call) {
        call.checkAdmin();
        ServiceConfig service = directory.configuration();
        return page(
                call,
                "hosts",
                new TreeMap<>(service.management().hostTables())
                        .tailMap(call.text("after").orElse(""), false).entrySet().stream(),
                Map.Entry::getKey,
                table -> Views.hostTable(
                        table.getKey(),
                        service.hosts()
                                .getOrDefault(
                                        table.getValue().iterator().next(), HostSettings.defaults(table.getValue()))));
    }
}
