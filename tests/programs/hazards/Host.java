/** Leaks through libfoo from several threads, among collections and null-pointer traps. */
public class Host {
    static native void leak();

    static void work() {
        for (int i = 0; i < 25; i++) {
            leak();
            try {
                (i % 2 == 0 ? null : new byte[1 << 20]).hashCode();
            } catch (NullPointerException trapped) {
                continue;
            }
        }
        System.gc();
    }

    public static void main(String[] arguments) throws Exception {
        System.load(arguments[0]);
        Thread[] threads = new Thread[4];
        for (int i = 0; i < threads.length; i++) (threads[i] = new Thread(Host::work)).start();
        for (Thread thread : threads) thread.join();
        System.out.println("done");
    }
}
