"""A loopback server that records each request, and answers in the shape of the API called."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def reply_document(path, answer):
    """`answer` is text, or for Anthropic also a list of content blocks."""
    if path.endswith("/messages"):
        content = [{"type": "text", "text": answer}] if isinstance(answer, str) else answer
        return {"id": "m", "type": "message", "role": "assistant", "content": content}
    if path.endswith("/chat/completions"):
        return {"choices": [{"index": 0, "message": {"role": "assistant", "content": answer}}]}
    if path.endswith("/responses"):
        content = [{"type": "output_text", "text": answer, "annotations": []}]
        return {"output": [{"type": "message", "role": "assistant", "content": content}]}
    if path.endswith("/converse"):
        return {"output": {"message": {"role": "assistant", "content": [{"text": answer}]}}}
    assert path.endswith(":generateContent"), path
    return {"candidates": [{"content": {"role": "model", "parts": [{"text": answer}]}}]}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        body = json.dumps(reply_document(self.path, self.server.answer(request))).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def provider_server():
    """It has `url` and `requests`. Its `answer` is a function from a request to the reply."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.requests = []
        server.answer = lambda request: "{}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
