"""Serves chdb, ClickHouse's in-process build, over as much of its HTTP interface as hopring uses."""

import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from chdb.session import Session

data, port, drop_limit = sys.argv[1:]
session = Session(data)
session.query(f"SET max_partition_size_to_drop = {drop_limit}")


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        (query,) = parse_qs(urlsplit(self.path).query).get("query", [None])
        try:
            if query:  # an insert, whose rows are the body
                rows = Path(data, "rows")
                rows.write_bytes(body)
                answer = session.query(query.replace(" FORMAT ", f" FROM INFILE '{rows}' FORMAT "))
            else:
                answer = session.query(body.decode())
            status, answer = 200, answer.bytes()
        except RuntimeError as error:
            status, answer = 500, str(error).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)


server = HTTPServer(("127.0.0.1", int(port)), Handler)
print("Ready for connections", flush=True)
server.serve_forever()
