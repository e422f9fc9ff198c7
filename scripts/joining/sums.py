"""sums.py HOST PORT: answers a line with N by the sum of the numbers below N, the long way."""

import json
import socketserver
import sys
import zlib


class Handler(socketserver.StreamRequestHandler):
    def handle(self) -> None:
        for line in self.rfile:
            packed = [zlib.compress(json.dumps([n]).encode(), wbits=9) for n in range(int(line))]
            self.wfile.write(b"%d\n" % sum(json.loads(zlib.decompress(one))[0] for one in packed))


socketserver.ThreadingTCPServer((sys.argv[1], int(sys.argv[2])), Handler).serve_forever()
