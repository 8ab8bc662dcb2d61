"""AWS IoT Core's front door on loopback: TLS and SigV4, checked with botocore, before Mosquitto."""

import contextlib
import json
import select
import socket
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from support.isolation import free_port

REGION = "us-east-1"


class Served:
    """An HTTP server on loopback, inside a `with` block. Its handler finds it as `server.owner`."""

    def __init__(self, handler):
        self.port = free_port()
        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), handler)
        self._server.owner = self

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self, status, text, **headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(text.encode()), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


class _FrontHandler(Handler):
    def do_GET(self):
        front, url = self.server.owner, urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        if url.path == "/endpoint":
            self._describe_endpoint(front, query)
            return
        signature = query.pop("X-Amz-Signature", "")
        token = query.pop("X-Amz-Security-Token", None)  # This service leaves it unsigned.
        key = query.get("X-Amz-Credential", "").partition("/")[0]
        signed = query.get("X-Amz-SignedHeaders", ""), query.get("X-Amz-Date", "")
        if url.path == "/mqtt" and signature == self._sign(
            key, token, "iotdevicegateway", query, *signed
        ):
            front.admitted.append(key)
            self._relay(front)
        else:
            front.refused.append(key)
            self.answer(403, '{"message":"Forbidden"}')

    def _describe_endpoint(self, front, query):
        parts = self.headers["Authorization"].partition(" ")[2].split(", ")
        fields = dict(part.split("=") for part in parts)
        key, token = fields["Credential"].partition("/")[0], self.headers["X-Amz-Security-Token"]
        signed = fields["SignedHeaders"], self.headers["X-Amz-Date"]
        if fields["Signature"] != self._sign(key, token, "iot", query, *signed):
            self.answer(403, "{}", **{"x-amzn-ErrorType": "InvalidSignatureException"})
        elif not front.may_describe:
            self.answer(403, "{}", **{"x-amzn-ErrorType": "AccessDeniedException"})
        else:
            front.described.append(query["endpointType"])
            self.answer(200, json.dumps({"endpointAddress": front.endpoint}))

    def _sign(self, key, token, service, query, names, date):
        secret, right_token = self.server.owner.keys.get(key, (None, None))
        if secret is None or token != right_token:
            return None
        request = AWSRequest(
            "GET",
            f"https://{self.headers['Host']}{urlsplit(self.path).path}?{urlencode(query)}",
            {name: self.headers[name] for name in names.split(";")},
        )
        request.context["timestamp"] = date
        signer = SigV4Auth(Credentials(key, secret), service, REGION)
        signer.headers_to_sign = lambda request: request.headers  # It would leave out `connection`.
        return signer.signature(
            signer.string_to_sign(request, signer.canonical_request(request)), request
        )

    def _relay(self, front):
        self.close_connection, client, generation = True, self.connection, front.generation
        headers = "".join(f"{name}: {value}\r\n" for name, value in self.headers.items())
        with contextlib.suppress(OSError), socket.create_connection(front.upstream) as broker:
            broker.sendall(f"GET /mqtt HTTP/1.1\r\n{headers}\r\n".encode())
            while True:
                for end in select.select([client, broker], [], [])[0]:
                    if not (data := end.recv(1 << 16)):
                        return
                    if generation == front.generation:
                        (broker if end is client else client).sendall(data)


class AwsFront(Served):
    """Serves DescribeEndpoint and wss. `keys` maps each valid access key to (secret, token)."""

    def __init__(self, broker):
        super().__init__(_FrontHandler)
        self.keys = {"dummy": ("dummy", None)}
        self.may_describe = True
        self.admitted, self.refused, self.described = [], [], []
        self.generation = 0
        self.upstream = ("127.0.0.1", broker.websocket_port)
        self.endpoint = f"localhost:{self.port}"
        self.environment = {
            "AWS_ENDPOINT_URL_IOT": f"https://{self.endpoint}",
            "AWS_CA_BUNDLE": str(broker.certificate),
        }
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(broker.certificate, broker.key)
        self._server.socket = context.wrap_socket(self._server.socket, server_side=True)

    def go_silent(self):
        """Leave the connections that are open half-open: they carry nothing, and never close."""
        self.generation += 1
