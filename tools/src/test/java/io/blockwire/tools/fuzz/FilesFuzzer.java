package io.blockwire.tools.fuzz;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.blockwire.fabric.FabricException;
import io.blockwire.fabric.disk.ImageFormat;
import io.blockwire.fabric.fuzz.FuzzMonitor;
import io.blockwire.fabric.fuzz.FuzzStep;
import io.blockwire.fabric.fuzz.ScratchFolder;
import io.blockwire.fabric.testing.RawSocket;
import io.blockwire.target.catalog.IdentityStore;
import io.blockwire.target.catalog.SavedState;
import io.blockwire.target.config.VolumeSpec;
import io.blockwire.target.config.toml.ConfigLoader;
import io.blockwire.target.config.toml.ConfigText;
import io.blockwire.target.state.RecordFiles;
import io.blockwire.target.state.Records;
import io.blockwire.target.telemetry.RawCounters;
import io.blockwire.target.telemetry.Subject;
import io.blockwire.tools.bench.CompareCommand;
import io.blockwire.tools.bench.job.JobList;
import io.blockwire.tools.bench.job.JobParser;
import io.blockwire.tools.host.DiskSignatures;
import io.blockwire.tools.status.StatusForms;
import io.blockwire.wire.auth.Secret;
import io.blockwire.wire.iscsi.Iqn;
import io.blockwire.wire.nvme.Nqn;
import io.blockwire.wire.nvme.VolumeUri;
import io.blockwire.wire.text.Address;
import io.blockwire.wire.text.CpuList;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.Sizes;
import java.io.PrintWriter;
import java.io.Writer;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.tomlj.Toml;
import org.tomlj.TomlParseResult;
import picocli.CommandLine;

/**
 * What users write and what lies on disk. The first byte says which kind the input is. It is only parsed, and an input
 * that would have a parser open a file outside the harness's folder is passed over.
 */
public final class FilesFuzzer {
    private static final ScratchFolder SCRATCH = new ScratchFolder();
    private static final UUID VOLUME = UUID.fromString("7d444840-9dc0-41d1-b245-5ffdce74fad2");
    private static final String KEY = "DHHC-1:00:AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh+KfiaR:";
    private static final String OTHER_KEY = "DHHC-1:01:xmJwf1U7ft4huxPjTaQIQfZfCmUbyj8LcukJiWIytx5h1akD:";

    /** Of one of our two files, or of a name that no file can have. */
    private static final Pattern SAFE_INCLUDE = Pattern.compile("include (job|more|[^$;#]*\0[^$;#]*)");

    private static final List<Consumer<String>> TEXT_FORMS = List.of(
            text -> assertThat(Address.parse(Address.parse(text).toString())).isEqualTo(Address.parse(text)),
            text -> Sizes.format(Sizes.parse(text)),
            CpuList::parse,
            VolumeUri::parseList,
            VolumeSpec::parse,
            Nqn::checked,
            Iqn::checked,
            Secret::parsePath);

    /** The options of a job in each paragraph. */
    private static final String JOBS = """
            rw=randrw:4 rwmixread=70 bs=4k,8k size=25% offset=1m offset_increment=10% io_size=2g loops=2 numjobs=2

            rw=write:4k bssplit=512/50:16k/ verify=md5 verify_pattern=0xab"c"-12 verify_backlog=4 fsync=8 stonewall

            rw=randread bsrange=4k-64k random_distribution=zoned:70/10:30/ randseed=3 norandommap blockalign=512

            random_distribution=zipf:1.2 time_based runtime=2m ramp_time=500ms rate=1m,2m rate_process=poisson

            kb_base=1000 percentile_list=50:99.9 write_bw_log=x cpus_allowed=0 ioengine=psync wait_for=a iodepth=8

            filename=nvme+tcp://127.0.0.1/nqn.2026-12.a:b/1 random_distribution=normal:3
            """;

    private enum Kind {
        CONFIGURATION,
        JOB_FILE,
        JOB_FLAGS,
        TEXT,
        SECRET,
        VOLUMES,
        RESERVATIONS,
        SYNC,
        COUNTERS,
        RESULTS,
        DISK,
        IMAGE
    }

    static {
        SCRATCH.folder("etc");
        SCRATCH.folder("etc/blockwire.d");
        SCRATCH.write("etc/host.key", FuzzStep.of(KEY));
        SCRATCH.write("etc/target.key", FuzzStep.of(OTHER_KEY));
    }

    private FilesFuzzer() {}

    public static void fuzzerTestOneInput(byte[] data) {
        FuzzMonitor.run(data, steps -> {
            try {
                read(steps.getFirst(), steps.subList(1, steps.size()));
            } catch (InputException e) {
                assertThat(e.getMessage()).isNotBlank();
            }
        });
    }

    private static void read(FuzzStep first, List<FuzzStep> others) {
        switch (first.oneOf(Kind.values())) {
            case CONFIGURATION ->
                readConfiguration(
                        first.rest(),
                        others.isEmpty() ? FuzzStep.of("#") : others.getFirst().rest());
            case JOB_FILE ->
                readJobs(
                        first.rest(),
                        others.isEmpty() ? FuzzStep.of() : others.getFirst().rest());
            // A word without a dash would be the name of a file.
            case JOB_FLAGS ->
                JobList.of(new String(first.rest(), UTF_8)
                        .lines()
                        .map(flag -> "--" + flag)
                        .toArray(String[]::new));
            case TEXT -> TEXT_FORMS.get(first.u8() % TEXT_FORMS.size()).accept(new String(first.rest(), UTF_8));
            case SECRET -> Secret.read(SCRATCH.write("secret", first.rest()), true);
            case VOLUMES -> readState("volumes", first, IdentityStore::load);
            case RESERVATIONS ->
                readState("reservations-" + VOLUME, first, records -> SavedState.readReservations(records, VOLUME));
            case SYNC -> readState("sync-" + VOLUME, first, records -> SavedState.readSyncs(records, VOLUME));
            case RESULTS -> compare(first.rest(), others);
            case DISK -> recognise(first.patch(new byte[first.u16()]));
            case IMAGE -> recogniseImage(first.rest(), others);
            case COUNTERS ->
                StatusForms.print(
                        RawCounters.read(others),
                        Instant.ofEpochMilli(ByteBuffer.wrap(first.take(8)).getLong()));
        }
    }

    private static String textOf(Path file) {
        return ConfigText.read(file, new ArrayList<>()).orElse("");
    }

    private static void readConfiguration(byte[] main, byte[] fragment) {
        Path file = SCRATCH.write("etc/blockwire.toml", main);
        if (hasOnlyOurSecrets(file) && hasOnlyOurSecrets(SCRATCH.write("etc/blockwire.d/more.toml", fragment))) {
            ConfigLoader configuration = new ConfigLoader(file, 1L << 30);
            configuration
                    .problems()
                    .forEach(problem -> assertThat(problem.toString()).doesNotContain("\n"));
            configuration.service();
        }
    }

    private static boolean hasOnlyOurSecrets(Path file) {
        String text = textOf(file);
        if (!text.contains("secret") && !text.contains("\\")) {
            return true;
        }
        TomlParseResult toml;
        try {
            toml = Toml.parse(text);
        } catch (RuntimeException | AssertionError | StackOverflowError e) {
            return true; // the product gets no further either
        }
        return toml.hasErrors()
                || toml.entryPathSet().stream()
                        .filter(entry -> entry.getKey().getLast().endsWith("secret-file"))
                        .noneMatch(entry -> String.valueOf(entry.getValue()).contains("/"));
    }

    private static void readJobs(byte[] main, byte[] included) {
        Path file = SCRATCH.write("job", main);
        if (includesOnlyOurs(file) && includesOnlyOurs(SCRATCH.write("more", included))) {
            new JobList(new JobParser(Map.of("DEPTH", "7")::get).read(List.of(file.toString())), null);
        }
    }

    private static boolean includesOnlyOurs(Path file) {
        return textOf(file)
                .lines()
                .filter(line -> line.replaceAll("\\$\\{[^}]*}", "")
                        .toLowerCase(Locale.ROOT)
                        .contains("include"))
                .allMatch(line -> SAFE_INCLUDE.matcher(line).matches());
    }

    /** Unless its first byte is odd, the step is only the rows, and gets a sound first and last line. */
    private static void readState(String name, FuzzStep step, Consumer<Records> reader) {
        boolean whole = step.u8() % 2 == 1;
        byte[] body = whole ? step.rest() : FuzzStep.of("blockwire-state 1 " + name + "\n", step.rest());
        Path file =
                SCRATCH.write(name, whole ? body : FuzzStep.of(body, "crc32c %08x\n".formatted(RawSocket.crc(body))));
        try {
            reader.accept(new RecordFiles(file.getParent()));
        } catch (FabricException e) {
            assertThat(e.getMessage()).containsAnyOf("is damaged", "has format");
        }
    }

    private static void compare(byte[] before, List<FuzzStep> after) {
        CompareCommand command = new CompareCommand();
        new CommandLine(command)
                .setOut(new PrintWriter(Writer.nullWriter()))
                .parseArgs(
                        SCRATCH.write("before", before).toString(),
                        SCRATCH.write(
                                        "after",
                                        after.isEmpty()
                                                ? before
                                                : after.getFirst().rest())
                                .toString());
        command.call();
    }

    private static void recognise(byte[] start) {
        try {
            DiskSignatures.checkAbsent("disk", start);
        } catch (FabricException e) {
            assertThat(e.getMessage()).contains("holds");
        }
    }

    /** The other steps are names for the file. */
    private static void recogniseImage(byte[] file, List<FuzzStep> names) {
        MemorySegment whole = MemorySegment.ofArray(file);
        Optional<ImageFormat> format = ImageFormat.of(whole);
        assertThat(ImageFormat.of(whole.asSlice(0, Math.min(file.length, ImageFormat.HEAD_BYTES))))
                .isEqualTo(format);
        format.ifPresent(found -> names.forEach(name ->
                assertThat(found.conversion(new String(name.rest(), UTF_8))).doesNotContainPattern("\\p{Cntrl}")));
    }

    public static List<byte[]> seeds() {
        List<byte[]> seeds = new ArrayList<>(configurations());
        for (String job : JOBS.replace(' ', '\n').split("\n\n")) {
            seeds.add(FuzzStep.join(
                    FuzzStep.of(Kind.JOB_FILE, "[global]\ninclude more\n[a] ; first\n[b]\n" + job),
                    FuzzStep.of("iodepth=${DEPTH}\n")));
            seeds.add(FuzzStep.of(Kind.JOB_FLAGS, "name=a\nname=b\n" + job));
        }
        List<String> texts = List.of(
                "nvme+rdma://[::1%lo]:4420",
                "1.5 GiB",
                "0-3,8",
                "nvme+tcp://127.0.0.1:1/nqn.2026-12.a:b/1,nvme+tcp://127.0.0.2",
                "file:../a,,b.img,size=1M,block=4k,ro",
                "nqn.2026-12.a:b",
                "iqn.2026-12.a:B",
                "host.key");
        IntStream.range(0, texts.size()).forEach(form -> seeds.add(FuzzStep.of(Kind.TEXT, form, texts.get(form))));
        seeds.add(FuzzStep.of(Kind.SECRET, OTHER_KEY));
        seeds.add(FuzzStep.of(Kind.SECRET, KEY.getBytes(StandardCharsets.UTF_16)));
        seeds.add(FuzzStep.of(Kind.DISK, FuzzStep.hex("1000 01fe55 01ffaa 043853 0439ef")));
        for (String magic : List.of("514649fb00000003", "1f8b0808", "502a4d18040000000000000028b52ffd")) {
            seeds.add(FuzzStep.join(
                    FuzzStep.of(Kind.IMAGE, FuzzStep.hex(magic), new byte[600]), FuzzStep.of("-it's a:b/{out}\n")));
        }
        String result = """
                {"blockwire": {"machine": {"cpus": 2}}, "jobs": [{"jobname": "a", "read": {"total_ios": 1, "iops": 1.5,
                "clat_ns": {"mean": 2, "percentile": {"99.000000": 3}}}}]}""";
        seeds.add(FuzzStep.join(FuzzStep.of(Kind.RESULTS, result), FuzzStep.of("text\n", result.replace('2', '4'))));
        seeds.addAll(state());
        return seeds;
    }

    private static List<byte[]> configurations() {
        return List.of(
                FuzzStep.of(Kind.CONFIGURATION, """
                        listen = ['iscsi://127.0.0.1',
                          {address = 'nvme+tcp://[::1]:1', ana = 'non-optimized', domain = 'b'}]
                        [export.a]
                        allow-any-host = true
                        listen = "iscsi://127.0.0.1"
                        volume.1 = {source = 'ram:1M', block = 4096, iops = 100, bandwidth = '1M/s'}
                        """),
                FuzzStep.join(FuzzStep.of(Kind.CONFIGURATION, """
                        [host.h]
                        nqn = 'nqn.2026-12.a:h'
                        iqn = "iqn.2026-12.a:\\u0068"
                        secret-file = 'host.key'
                        target-secret-file = 'target.key'
                        hash = 'SHA-384'
                        dh-group = 'ffdhe2048'
                        queue-depth = 8
                        connections = 4
                        """), FuzzStep.of("""
                        [export.b]
                        nqn = 'nqn.2026-12.a:b'
                        iqn = 'iqn.2026-12.a:b'
                        hosts = ['h']
                        read-only-hosts = ['iqn.2026-12.a:c']
                        [export.b.volume.2]
                        source = 'disk.img'
                        size = '1G'
                        read-only = true
                        """)));
    }

    private static List<byte[]> state() {
        byte[] labels = FuzzStep.of("device\0a\0problem\0b\0access\0c\0");
        Stream<byte[]> rows = IntStream.rangeClosed(1, Subject.values().length)
                .mapToObj(subject -> FuzzStep.of(2, new byte[7], subject, new byte[7], 0, 2, 1, 1, labels));
        return List.of(
                FuzzStep.of(
                        Kind.VOLUMES,
                        0,
                        "server identity=" + VOLUME + "\nvolume identity=" + VOLUME
                                + " slot=a/2 path=/a+%C3%A9 fingerprint=inode+12 block=4096 size=8192 retired=false\n"),
                FuzzStep.of(
                        Kind.RESERVATIONS,
                        0,
                        "reservation generation=7 type=exclusive-access holder=a persistent=true"
                                + " boot=x\nregistrant host=a key=18446744073709551615\n"),
                FuzzStep.of(Kind.SYNC, 1, "blockwire-state 1 sync-" + VOLUME + "\nsync failed=true\ncrc32c bb0ff5d5\n"),
                FuzzStep.join(Stream.concat(Stream.of(FuzzStep.of(Kind.COUNTERS)), rows)
                        .toArray(byte[][]::new)));
    }
}
