# `regenerate` applies this to jextract's output. That output builds a method handle for a function as soon as its address
# or descriptor is asked for, and a var handle for each array as soon as its struct is used. Each handle takes 5 to
# 20 ms of a daemon's start, and Blockwire builds its own. So each moves to a class that is initialised at its first use.
s/public static final (MethodHandle HANDLE = .*;)$/static final class Linked { static final \1 }/
s/\.HANDLE;$/.Linked.HANDLE;/
s/private static final VarHandle (\w+)\$ELEM_HANDLE = (.*;)$/private static final class \1$ELEM { static final VarHandle HANDLE = \2 }/
s/\$ELEM_HANDLE\./$ELEM.HANDLE./
# Otherwise the descriptor of a variadic function can be had only by building a handle.
s/private (static final FunctionDescriptor BASE_DESC)/public \1/
