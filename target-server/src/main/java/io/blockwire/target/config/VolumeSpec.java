package io.blockwire.target.config;

import io.blockwire.fabric.ceph.CephSettings;
import io.blockwire.wire.text.EnumNames;
import io.blockwire.wire.text.InputException;
import io.blockwire.wire.text.SafeText;
import io.blockwire.wire.text.Sizes;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A volume as it is written: {@code ram:SIZE}, {@code null:SIZE}, {@code rbd:POOL/IMAGE}, {@code file:PATH} or a bare
 * path, then options.
 *
 * @param path absolute; null unless it is a file or block device
 * @param image null unless it is in Ceph
 * @param size what a file is created with, or a file or image is grown to; 0 to take it as it is
 * @param blockSize 0 for the default: 512, or a device's own
 */
public record VolumeSpec(
        Kind kind,
        @Nullable Path path,
        @Nullable RbdSource image,
        long size,
        int blockSize,
        boolean readOnly,
        VolumeIdentifiers identifiers) {
    private static final int SMALL_BLOCK = 512;
    private static final int LARGE_BLOCK = 4096;
    private static final Pattern SCHEME = Pattern.compile("([A-Za-z]+) *:(.*)", Pattern.DOTALL);

    /** A comma that is not one of a pair. */
    private static final Pattern SEPARATOR = Pattern.compile("(?<!,),(?!,)");

    /** What holds the data. */
    public enum Kind {
        RAM,
        NULL,
        FILE,
        RBD;

        /** Whether what follows the colon is a name, and not a size. */
        public boolean isNamed() {
            return this == FILE || this == RBD;
        }
    }

    public VolumeSpec {
        if (blockSize != 0) {
            checkBlockSize(blockSize);
        }
        int block = Math.max(blockSize, SMALL_BLOCK);
        if (size % block != 0 || (size == 0 && !kind.isNamed())) {
            throw new InputException("the size must be a positive multiple of the " + block + "-byte block");
        }
    }

    public VolumeSpec(Kind kind, @Nullable Path path, long size, int blockSize, boolean readOnly) {
        this(kind, path, null, size, blockSize, readOnly, VolumeIdentifiers.NONE);
    }

    public VolumeSpec(RbdSource image) {
        this(Kind.RBD, null, image, 0, 0, !image.snapshot().isEmpty(), VolumeIdentifiers.NONE);
    }

    public VolumeSpec with(VolumeIdentifiers given) {
        if (kind == Kind.RAM && !given.equals(VolumeIdentifiers.NONE)) {
            throw new InputException(
                    "a ram: volume comes back empty, so hosts must not know it again; leave its identifiers out");
        }
        return new VolumeSpec(kind, path, image, size, blockSize, readOnly, given);
    }

    public static VolumeSpec ram(long size) {
        return new VolumeSpec(Kind.RAM, null, size, 0, false);
    }

    public static int checkBlockSize(long bytes) {
        if (bytes != SMALL_BLOCK && bytes != LARGE_BLOCK) {
            throw new InputException("the block size must be 512 or 4096");
        }
        return (int) bytes;
    }

    public static long parseSize(String text) {
        long size = Sizes.parse(text);
        if (size == 0) {
            throw new InputException("the size must be a positive multiple of the block");
        }
        return size;
    }

    /** From the command line. */
    public static VolumeSpec parse(String text) {
        try {
            return parse(text, Path.of("").toAbsolutePath(), CephSettings.DEFAULT, 0, 0, false);
        } catch (InputException e) {
            throw new InputException("volume " + SafeText.quoted(text) + ": " + e.getMessage());
        }
    }

    /** A relative path starts at {@code folder}. The rest is what was given apart from the text, or 0. */
    public static VolumeSpec parse(
            String text, Path folder, CephSettings ceph, long givenSize, int givenBlock, boolean givenReadOnly) {
        List<String> parts = List.of(SEPARATOR.split(text, -1));
        String source = parts.getFirst().strip().replace(",,", ",");
        Matcher scheme = SCHEME.matcher(source.matches("(?i)ram|null") ? source + ":" : source);
        Kind kind = scheme.matches() ? EnumNames.parse(Kind.class, scheme.group(1)) : Kind.FILE;
        String rest = scheme.matches() ? scheme.group(2).strip() : source;
        long size = kind.isNamed() || rest.isEmpty() ? givenSize : once("size", givenSize, parseSize(rest));
        int blockSize = givenBlock;
        boolean readOnly = givenReadOnly;
        for (String part : parts.subList(1, parts.size())) {
            String[] option = part.strip().toLowerCase(Locale.ROOT).split("(?<! ) *= *", 2);
            if (option.length == 2 && option[0].equals("block")) {
                blockSize = (int) once("block size", blockSize, checkBlockSize(Sizes.parse(option[1])));
            } else if (option.length == 2 && option[0].equals("size")) {
                size = once("size", size, parseSize(option[1]));
            } else if (option.length == 1 && option[0].equals("ro")) {
                readOnly = true;
            } else {
                throw new InputException(SafeText.quoted(part)
                        + " is not an option; there are size=SIZE, block=SIZE"
                        + " and ro, and a comma in a path is doubled");
            }
        }
        if (kind == Kind.RBD) {
            RbdSource image = RbdSource.parse(rest, ceph);
            return new VolumeSpec(
                    kind,
                    null,
                    image,
                    size,
                    blockSize,
                    readOnly || !image.snapshot().isEmpty(),
                    VolumeIdentifiers.NONE);
        } else if (kind == Kind.FILE ? rest.isEmpty() : size == 0) {
            throw new InputException("write ram:SIZE, null:SIZE, file:PATH or rbd:POOL/IMAGE");
        }
        return new VolumeSpec(kind, kind == Kind.FILE ? resolve(folder, rest) : null, size, blockSize, readOnly);
    }

    private static long once(String what, long before, long value) {
        if (before != 0 && before != value) {
            throw new InputException("the " + what + " is given twice");
        }
        return value;
    }

    /** The folder is a real path. After any other name, which may be a symbolic link, ".." must stay. */
    public static Path resolve(Path folder, String name) {
        try {
            Path path = folder.resolve(name);
            return name.replaceFirst("^(?:\\.{1,2}/++)++", "").contains("/..") ? path : path.normalize();
        } catch (InvalidPathException e) {
            throw new InputException(SafeText.quoted(name) + " is not a path here: " + e.getReason());
        }
    }

    /** The block size on a store whose own is {@code natural}. */
    public int blockSizeOn(int natural) {
        return blockSize != 0 ? blockSize : Math.clamp(natural, SMALL_BLOCK, LARGE_BLOCK);
    }

    /** What tells its store from any other. Empty for one in memory. */
    public String place() {
        return image != null ? image.place() : Objects.toString(path, "");
    }

    /** Where the data is, for people. */
    public String source() {
        return kind.isNamed() ? SafeText.printable(String.valueOf(image != null ? image : path)) : EnumNames.name(kind);
    }
}
