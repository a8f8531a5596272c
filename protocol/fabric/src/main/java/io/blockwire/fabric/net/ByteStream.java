package io.blockwire.fabric.net;

/**
 * A connection's stream of bytes in both directions: a {@link TcpSocket}, or TLS on top of one. No call blocks or
 * allocates on the Java heap. One thread at a time may use it.
 */
public interface ByteStream {
    /**
     * Returns the number of bytes read, 0 if no input is available, or a negative failure, such as {@link
     * TcpSocket#CLOSED}.
     */
    long readv(long iovecs, int count);

    /**
     * Returns the number of bytes written, 0 if the send buffer is full, or a negative failure. After a partial write,
     * the next call must begin with the bytes that were not written.
     */
    long writev(long iovecs, int count);

    /** Returns how many bytes can be read for certain, even if the peer resets the connection. */
    int available();

    /** Returns whether input may be waiting in the stream's own buffers, of which epoll knows nothing. */
    boolean hasBufferedInput();

    /** Tells the stream that its reader can do nothing until the peer has sent more. */
    default void onAwaitingInput() {}

    /** Returns a message for the negative result of a read or write. */
    String failureText(long failure);

    /** Shuts down the sending side. The peer sees the end of the stream after the bytes already written. */
    void finishOutput();

    /**
     * Reads and discards pending input. Closing a socket that has unread input resets the connection, and the peer
     * could then lose the last bytes sent to it.
     */
    void discardInput(long scratch, int length);
}
