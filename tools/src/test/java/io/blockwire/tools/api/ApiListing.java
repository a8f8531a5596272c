package io.blockwire.tools.api;

import java.io.IOException;
import java.lang.reflect.Constructor;
import java.lang.reflect.Executable;
import java.lang.reflect.Field;
import java.lang.reflect.Member;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.lang.reflect.TypeVariable;
import java.net.URISyntaxException;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Lists a Java API by reflection, as lines of the form {@code TYPE: FACT}, and compares two listings. Stateless.
 *
 * <p>User code may rely on each fact, so a later API must keep every line. A later API may add lines, except for an
 * abstract method that users' existing subtypes would have to implement.
 */
final class ApiListing {
    private static final String EXTENSIBLE = ": users may extend it";
    private static final String MUST_IMPLEMENT = ": users must implement ";

    private ApiListing() {}

    /** Returns the changes in {@code current} that break source or binary compatibility with {@code released}. */
    static List<String> breakingChanges(Collection<String> released, Collection<String> current) {
        Stream<String> removed = released.stream()
                .filter(line -> !line.contains(MUST_IMPLEMENT) && !current.contains(line))
                .map(line -> "no longer true: " + line);
        Stream<String> newlyRequired = current.stream()
                .filter(line -> line.contains(MUST_IMPLEMENT) && !released.contains(line))
                .filter(line -> released.contains(line.substring(0, line.indexOf(MUST_IMPLEMENT)) + EXTENSIBLE))
                .map(line -> "new: " + line);
        return Stream.concat(removed, newlyRequired).toList();
    }

    /**
     * Returns the top-level types in the package of {@code member}, read from the class folder or jar that holds it.
     */
    static List<Class<?>> typesInPackageOf(Class<?> member)
            throws IOException, URISyntaxException, ClassNotFoundException {
        Path source = Path.of(
                member.getProtectionDomain().getCodeSource().getLocation().toURI());
        String folder = member.getPackageName().replace('.', '/');
        try (FileSystem jar = Files.isDirectory(source) ? null : FileSystems.newFileSystem(source);
                Stream<Path> files = Files.list(jar == null ? source.resolve(folder) : jar.getPath(folder))) {
            List<Class<?>> types = new ArrayList<>();
            for (String name : files.map(file -> file.getFileName().toString()).toList()) {
                if (name.matches("\\w+\\.class")) {
                    types.add(Class.forName(member.getPackageName() + "." + name.replace(".class", "")));
                }
            }
            return types;
        }
    }

    /** Returns the listing of the public and protected types among {@code types}, including their nested types. */
    static SortedSet<String> of(List<Class<?>> types) {
        SortedSet<String> lines = new TreeSet<>();
        for (Class<?> type : types) {
            if (isExported(type.getModifiers())) {
                facts(type).forEach(fact -> lines.add(type.getName() + fact));
                lines.addAll(of(List.of(type.getDeclaredClasses())));
            }
        }
        return lines;
    }

    private static List<String> facts(Class<?> type) {
        List<String> facts = new ArrayList<>(List.of(": " + declaration(type)));
        supertypes(type)
                .filter(parent -> parent != Object.class
                        && Modifier.isPublic(erasure(parent).getModifiers()))
                .forEach(parent -> facts.add(": is a " + parent.getTypeName()));
        List<Constructor<?>> constructors = Stream.of(type.getDeclaredConstructors())
                .filter(ApiListing::isExported)
                .toList();
        constructors.forEach(each -> facts.add(": " + signature(each, "new")));
        if (!constructors.isEmpty() && !Modifier.isAbstract(type.getModifiers())) {
            facts.add(": is not abstract");
        }
        boolean extensible = !type.isSealed()
                && !Modifier.isFinal(type.getModifiers())
                && (type.isInterface() || !constructors.isEmpty());
        if (extensible) {
            facts.add(EXTENSIBLE);
        }
        Stream.concat(Stream.of(type.getFields()), superclasses(type).flatMap(c -> Stream.of(c.getDeclaredFields())))
                .filter(field -> isExported(field) && isBlockwire(field))
                .forEach(field -> facts.add(": " + declaration(field)));
        Stream.concat(Stream.of(type.getMethods()), protectedMethods(type))
                .filter(method -> !method.isSynthetic())
                .forEach(method -> facts.addAll(facts(method, extensible)));
        return facts;
    }

    private static List<String> facts(Method method, boolean extensible) {
        String signature = signature(method, method.getGenericReturnType().getTypeName() + " " + method.getName());
        int modifiers = method.getModifiers();
        List<String> facts = new ArrayList<>();
        if (isBlockwire(method)) {
            facts.add(": " + signature);
            if (extensible && !Modifier.isFinal(modifiers) && !Modifier.isStatic(modifiers)) {
                facts.add(": users may override " + signature);
            }
        }
        if (extensible && Modifier.isAbstract(modifiers)) {
            facts.add(MUST_IMPLEMENT + signature);
        }
        return facts;
    }

    private static String declaration(Class<?> type) {
        String kind;
        if (type.isRecord()) { // users' record patterns depend on every component and on their order
            kind = Stream.of(type.getRecordComponents())
                    .map(component -> component.getGenericType().getTypeName() + " " + component.getName())
                    .collect(Collectors.joining(", ", "record(", ")"));
        } else if (type.isInterface()) {
            kind = type.isAnnotation() ? "@interface" : "interface";
        } else {
            kind = type.isEnum() ? "enum" : "class";
        }
        return accessAndStatic(type.getModifiers()) + typeParameters(type.getTypeParameters()) + kind;
    }

    /** Describes a field. A constant's value is included, because the compiler inlines it into user code. */
    private static String declaration(Field field) {
        int modifiers = field.getModifiers();
        String text = Modifier.toString(modifiers & ~(Modifier.VOLATILE | Modifier.TRANSIENT)) + " "
                + (field.isEnumConstant()
                        ? "enum constant"
                        : field.getGenericType().getTypeName()) + " "
                + field.getName();
        boolean constant = Modifier.isStatic(modifiers)
                && Modifier.isFinal(modifiers)
                && (field.getType().isPrimitive() || field.getType() == String.class);
        try {
            return constant && field.trySetAccessible() ? text + " = " + field.get(null) : text;
        } catch (IllegalAccessException e) {
            throw new AssertionError(e);
        }
    }

    /**
     * Describes a method or constructor, with its checked exceptions. Removing a checked exception breaks users too,
     * because a catch clause for an exception that is never thrown does not compile.
     */
    private static String signature(Executable executable, String name) {
        String arguments = Stream.of(executable.getGenericParameterTypes())
                .map(Type::getTypeName)
                .collect(Collectors.joining(", "));
        String checked = Stream.of(executable.getGenericExceptionTypes())
                .filter(thrown -> !(thrown instanceof Class<?> known
                        && (RuntimeException.class.isAssignableFrom(known) || Error.class.isAssignableFrom(known))))
                .map(Type::getTypeName)
                .sorted()
                .collect(Collectors.joining(", "));
        return accessAndStatic(executable.getModifiers()) + typeParameters(executable.getTypeParameters()) + name + "("
                + (executable.isVarArgs() ? arguments.replaceFirst("\\[]$", "...") : arguments) + ")"
                + (checked.isEmpty() ? "" : " throws " + checked);
    }

    private static String accessAndStatic(int modifiers) {
        return Modifier.toString(modifiers & (Modifier.PUBLIC | Modifier.PROTECTED | Modifier.STATIC)) + " ";
    }

    private static String typeParameters(TypeVariable<?>[] variables) {
        return variables.length == 0
                ? ""
                : Stream.of(variables)
                        .map(variable -> Stream.of(variable.getBounds())
                                .map(Type::getTypeName)
                                .collect(Collectors.joining(" & ", variable.getName() + " extends ", "")))
                        .collect(Collectors.joining(", ", "<", "> "));
    }

    /**
     * Returns the direct and indirect supertypes. A JDK type's own supertypes are left out, because they change with
     * the JDK version.
     */
    private static Stream<Type> supertypes(Class<?> type) {
        return isBlockwire(type)
                ? Stream.concat(Stream.ofNullable(type.getGenericSuperclass()), Stream.of(type.getGenericInterfaces()))
                        .flatMap(parent -> Stream.concat(Stream.of(parent), supertypes(erasure(parent))))
                : Stream.empty();
    }

    private static Stream<Class<?>> superclasses(Class<?> type) {
        return Stream.<Class<?>>iterate(type, each -> each != null && isBlockwire(each), Class::getSuperclass);
    }

    private static Stream<Method> protectedMethods(Class<?> type) {
        return superclasses(type)
                .flatMap(each -> Stream.of(each.getDeclaredMethods()))
                .filter(method -> Modifier.isProtected(method.getModifiers()));
    }

    private static Class<?> erasure(Type type) {
        return (Class<?>) (type instanceof ParameterizedType generic ? generic.getRawType() : type);
    }

    private static boolean isBlockwire(Class<?> type) {
        return type.getName().startsWith("io.blockwire.");
    }

    private static boolean isBlockwire(Member member) {
        return isBlockwire(member.getDeclaringClass());
    }

    private static boolean isExported(Member member) {
        return isExported(member.getModifiers()) && !member.isSynthetic();
    }

    private static boolean isExported(int modifiers) {
        return Modifier.isPublic(modifiers) || Modifier.isProtected(modifiers);
    }
}
