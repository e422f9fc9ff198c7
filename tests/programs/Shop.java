import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.function.LongUnaryOperator;

/** Runs the scene that its argument names. Tests find the lines that they expect by their marks. */
public class Shop {
    static final LongUnaryOperator[] RULES = { n -> n + 1, n -> n ^ 2, n -> n + 3 };
    static final byte[] FROM = new byte[8192], TO = new byte[FROM.length];
    static long total = 1;

    static long discount(long price) {
        for (int i = 0; i < 300; i++) price = price * 48271 + (price >>> 7); // HOT
        return price;
    }

    static long quote(long price) {
        return discount(price) + 1; // QUOTE
    }

    static void quotes() {
        for (int i = 0; i < 100; i++) total += quote(total);
    }

    /** Its time is in calls through an interface, and in prologues and epilogues. */
    static void rules() {
        for (int i = 0; i < 3000; i++) total = RULES[i % 3].applyAsLong(total);
    }

    static void copies() {
        for (int i = 0; i < 100; i++) System.arraycopy(FROM, i & 1, TO, 0, TO.length - 1);
    }

    /** Busy for so long, by the thread's own clock. */
    static void repeat(long milliseconds, Runnable work) {
        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        long end = threads.getCurrentThreadCpuTime() + milliseconds * 1_000_000;
        while (threads.getCurrentThreadCpuTime() < end)
            for (int i = 0; i < 10; i++) work.run();
    }

    static void descend(int depth) {
        if (depth > 0) descend(depth - 1);
        else repeat(400, Shop::quotes);
    }

    static void nap() throws Exception {
        Thread.sleep(20); // NAP
    }

    static void listen() {
        try {
            java.nio.channels.Pipe.open().source().read(java.nio.ByteBuffer.allocate(1));
        } catch (java.io.IOException refused) {
            throw new IllegalStateException(refused);
        }
    }

    public static void main(String[] scenes) throws Exception {
        for (String scene : scenes) {
            switch (scene) {
            case "quotes": repeat(500, Shop::quotes); break;
            case "rules": repeat(300, Shop::rules); break;
            case "copies": repeat(200, Shop::copies); break;
            case "deep": descend(400); break;
            case "ready": System.out.println("ready"); break;
            case "flag":
                HotSpotDiagnosticMXBean options =
                    ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class);
                System.out.println(options.getVMOption("DebugNonSafepoints").getValue());
                break;
            case "forever": repeat(60_000, Shop::quotes); break;
            case "waits":
                Thread listener = new Thread(Shop::listen);
                listener.setDaemon(true);
                listener.start();
                for (int i = 0; i < 15; i++) nap();
            }
        }
    }
}
