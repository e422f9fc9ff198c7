import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.zip.DataFormatException;
import java.util.zip.Deflater;
import java.util.zip.Inflater;

/** Sums HOST PORT: answers a line with N by the sum of the numbers below N, the long way. */
public class Sums {
    static int repack(int number, Deflater packer, Inflater unpacker) throws DataFormatException {
        byte[] packed = new byte[64], text = new byte[16];

        packer.reset();
        packer.setInput(Integer.toString(number).getBytes());
        packer.finish();
        unpacker.reset();
        unpacker.setInput(packed, 0, packer.deflate(packed));
        return Integer.parseInt(new String(text, 0, unpacker.inflate(text)));
    }

    static void serve(Socket socket) {
        Deflater packer = new Deflater();
        Inflater unpacker = new Inflater();

        try (socket) {
            var lines = new BufferedReader(new InputStreamReader(socket.getInputStream()));

            for (String line; (line = lines.readLine()) != null;) {
                int sum = 0;

                for (int number = Integer.parseInt(line); number-- > 0;)
                    sum += repack(number, packer, unpacker);
                socket.getOutputStream().write((sum + "\n").getBytes());
            }
        } catch (IOException | DataFormatException error) {
            error.printStackTrace();
        }
    }

    public static void main(String[] words) throws IOException {
        var listener = new ServerSocket(Integer.parseInt(words[1]), 0, InetAddress.getByName(words[0]));

        for (;;) {
            Socket socket = listener.accept();

            new Thread(() -> serve(socket)).start();
        }
    }
}
