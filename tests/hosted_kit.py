"""A server on loopback that answers as OpenAI's and Ollama's embedding endpoints do."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import numpy as np

KEY = "sk-made-up-for-tests"


def letters(text, width=26):
    counts = np.array([text.count(chr(ord("a") + at)) for at in range(width)]) + 0.01
    return (counts / np.linalg.norm(counts)).tolist()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.seen.append(SimpleNamespace(path=self.path, key=self.headers["Authorization"], **body))
        vectors = [letters(text, body.get("dimensions", 26)) for text in body["input"]]
        if server.faults:
            self.answer(*server.faults.pop(0))
        elif max(map(len, body["input"])) > server.longest:
            self.answer(400, {"error": "the input length exceeds the context length"})
        elif self.path == "/api/embed":
            self.answer(200, {"embeddings": vectors})
        else:  # in another order, which the indexes must undo
            self.answer(200, {"data": [{"index": at, "embedding": v} for at, v in enumerate(vectors)][::-1]})

    def answer(self, status, body, headers=()):
        encoded = json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(encoded), **dict(headers)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(encoded)

    def log_message(self, *_):
        pass


class Endpoint(HTTPServer):
    """`faults` are answered first, and `seen` keeps the requests."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.seen, self.faults, self.longest = [], [], 10**9
        self.host = f"127.0.0.1:{self.server_port}"
        self.environment = {
            "OPENAI_BASE_URL": f"http://{self.host}/v1",
            "OPENAI_API_KEY": KEY,
            "OPENAI_APIKEY": "",
            "OLLAMA_HOST": self.host,
            "OLLAMA_API_KEY": "",
        }
        threading.Thread(target=self.serve_forever, args=(0.01,)).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def texts(self):
        return [text for request in self.seen for text in request.input]
