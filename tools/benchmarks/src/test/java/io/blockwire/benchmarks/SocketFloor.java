package io.blockwire.benchmarks;

import io.blockwire.fabric.linux.Epoll;
import io.blockwire.fabric.linux.Memory;
import io.blockwire.fabric.linux.MemoryMapping;
import io.blockwire.fabric.net.Acceptor;
import io.blockwire.fabric.net.Checksum;
import io.blockwire.fabric.net.SocketOutputQueue;
import io.blockwire.fabric.net.TcpSocket;
import io.blockwire.fabric.nvmetcp.PduWriter;
import io.blockwire.fabric.pool.Extent;
import io.blockwire.target.config.Limits;
import io.blockwire.wire.nvme.Cqe;
import io.blockwire.wire.nvme.Opcode;
import io.blockwire.wire.nvme.Sgl;
import io.blockwire.wire.nvme.Sqe;
import io.blockwire.wire.nvme.Status;
import io.blockwire.wire.nvmetcp.Pdu;
import java.net.InetSocketAddress;
import org.jspecify.annotations.Nullable;

/**
 * The floor: a process that only moves the bytes of NVMe/TCP commands through its sockets, and so shows the most that
 * the sockets and the load generator allow. It has no volume, and checks, locks and counts nothing. It discards the
 * data of writes, and answers reads from one buffer that stays in the CPU's cache. Its main thread runs all of it.
 */
public final class SocketFloor {
    private static final int INPUT_BYTES = 256 << 10;
    private static final int OUTPUT_BYTES = SocketOutputQueue.memoryFor(32 << 10);

    /** While the floor is idle it reads the socket that was last ready, and asks epoll once in this many tries. */
    private static final int READS_PER_EPOLL = 8;

    private final Epoll epoll = new Epoll();
    private final long input = MemoryMapping.transparent(INPUT_BYTES).address();
    private final long data = MemoryMapping.transparent(Limits.MAX_TRANSFER).address();
    private @Nullable Queue lastReady;

    private SocketFloor() {
        Memory.zero(data, Limits.MAX_TRANSFER);
    }

    static TargetProcess start(BenchmarkContext context) {
        int port = TargetProcess.freePort();
        ChildProcess process = context.start(
                "floor",
                BenchmarkContext.TARGET_CPU,
                BenchmarkContext.javaCommand(SocketFloor.class.getName(), "" + port));
        process.await(() -> process.output().contains("ready"));
        return new TargetProcess("the floor", process, port);
    }

    /** Listens on the loopback port that is the only argument, until the process is ended. */
    public static void main(String[] args) {
        SocketFloor floor = new SocketFloor();
        Acceptor acceptor =
                new Acceptor(new InetSocketAddress(TargetProcess.HOST, Integer.parseInt(args[0])), floor.epoll);
        acceptor.start(floor::accept, System.err::println);
        System.out.println("ready");
        while (true) {
            floor.poll();
        }
    }

    private void accept(TcpSocket socket) {
        epoll.add(socket.fd(), new Queue(socket)::read);
    }

    private void poll() {
        if (epoll.poll(0) <= 1) {
            for (int i = 1; i < READS_PER_EPOLL && lastReady != null; i++) {
                lastReady.read();
            }
        }
    }

    /** One connection. */
    private final class Queue {
        private final TcpSocket socket;
        private final MemoryMapping memory = MemoryMapping.plain(Pdu.MAX_HEADER_LENGTH + OUTPUT_BYTES);
        private final SocketOutputQueue output;
        private final PduWriter writer;
        private @Nullable FloorController admin;

        /** The bytes of an incomplete header, which are kept at the start of {@link #memory}. */
        private int saved;

        /** The bytes of data that the current PDU has yet to bring. */
        private long dataLeft;

        /** The command to complete at the end of that data, or -1. */
        private int completes = -1;

        Queue(TcpSocket socket) {
            this.socket = socket;
            output = new SocketOutputQueue(socket, new Extent(memory.address() + Pdu.MAX_HEADER_LENGTH, OUTPUT_BYTES));
            writer = new PduWriter(output, new Checksum());
        }

        void read() {
            long count = socket.read(input + saved, INPUT_BYTES - saved);
            lastReady = count < 0 ? null : this;
            if (count < 0) {
                epoll.remove(socket.fd());
                socket.close();
                memory.close();
            } else if (count > 0) {
                Memory.copy(memory.address(), input, saved);
                parse(input + saved + count);
                flush();
            }
        }

        private void parse(long end) {
            long at = input;
            while (true) {
                long skipped = Math.min(dataLeft, end - at);
                at += skipped;
                dataLeft -= skipped;
                if (dataLeft == 0 && completes >= 0) {
                    complete(completes, 0);
                    completes = -1;
                }
                if (end - at < Pdu.COMMON_LENGTH || end - at < Pdu.headerLength(Pdu.type(Memory.ALL, at))) {
                    break;
                }
                dataLeft = Pdu.length(Memory.ALL, at);
                onHeader(at);
            }
            saved = (int) (end - at);
            Memory.copy(at, memory.address(), saved);
        }

        private void onHeader(long header) {
            if (!writer.hasSpace()) {
                flush();
            }
            int type = Pdu.type(Memory.ALL, header);
            if (type == Pdu.IC_REQ) {
                Pdu.putInitialisation(Memory.ALL, writer.header(), 0, Limits.MAX_TRANSFER);
                writer.send(Pdu.IC_RESP);
            } else if (type == Pdu.H2C_DATA) {
                completes = (Pdu.flags(Memory.ALL, header) & Pdu.LAST) == 0 ? -1 : Pdu.cid(Memory.ALL, header);
            } else {
                onCommand(header + Pdu.ENTRY);
            }
        }

        private void onCommand(long sqe) {
            int opcode = Sqe.opcode(Memory.ALL, sqe);
            int cid = Sqe.cid(Memory.ALL, sqe);
            int length = (int) Sgl.length(Memory.ALL, sqe + Sqe.SGL);
            if (admin == null && opcode == Opcode.FABRICS && FloorController.connectsAdminQueue(sqe)) {
                admin = new FloorController();
            }
            if (admin != null) {
                onAdminCommand(admin, sqe, cid, length);
            } else if (opcode == Opcode.READ) {
                sendData(cid, data, length);
                complete(cid, 0);
            } else if (opcode == Opcode.WRITE && Sgl.type(Memory.ALL, sqe + Sqe.SGL) != Sgl.IN_CAPSULE) {
                Pdu.putTransfer(Memory.ALL, writer.header(), cid, cid, 0, length);
                writer.send(Pdu.R2T);
            } else {
                completes = cid;
            }
        }

        private void onAdminCommand(FloorController controller, long sqe, int cid, int length) {
            int opcode = Sqe.opcode(Memory.ALL, sqe);
            if (opcode == Opcode.IDENTIFY) {
                sendData(cid, controller.identify(sqe), length);
            } else if (opcode == Opcode.GET_LOG_PAGE) {
                sendData(cid, data, length);
            }
            if (opcode != Opcode.ASYNC_EVENT_REQUEST) {
                complete(cid, controller.result(sqe));
            }
            flush();
        }

        private void sendData(int cid, long address, int length) {
            int headerLength = Pdu.headerLength(Pdu.C2H_DATA);
            long header = output.append(headerLength);
            Pdu.putCommon(Memory.ALL, header, Pdu.C2H_DATA, Pdu.LAST, headerLength, headerLength + length);
            Pdu.putTransfer(Memory.ALL, header, cid, 0, 0, length);
            output.appendExternal(address, length);
        }

        private void complete(int cid, long result) {
            Cqe.put(Memory.ALL, writer.header() + Pdu.ENTRY, result, 0, 0, cid, Status.SUCCESS);
            writer.send(Pdu.CAPSULE_RESP);
        }

        private void flush() {
            while (!output.isEmpty() && output.flush() >= 0) {
                Thread.onSpinWait();
            }
        }
    }
}
