#!/usr/bin/python3
"""Stand-in for NVIDIA's device plugin. Like the real one, it idles when it sees no GPU."""

import os
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import grpc

FOLDER = "/var/lib/kubelet/device-plugins"
ENDPOINT = "nvidia-gpu.sock"


def field(number, value):
    """Encode a short string or message as protobuf."""
    payload = value.encode() if isinstance(value, str) else value
    return bytes([number << 3 | 2, len(payload)]) + payload


def list_and_watch(_request, context):
    closed = threading.Event()
    context.add_callback(closed.set)
    yield field(1, field(1, "GPU-0") + field(2, "Healthy"))
    closed.wait()


def allocate(_request, _context):
    return field(1, field(1, field(1, "NVIDIA_VISIBLE_DEVICES") + field(2, "GPU-0")))


def serve():
    methods = {
        "GetDevicePluginOptions": grpc.unary_unary_rpc_method_handler(lambda *_: b""),
        "ListAndWatch": grpc.unary_stream_rpc_method_handler(list_and_watch),
        "Allocate": grpc.unary_unary_rpc_method_handler(allocate),
    }
    server = grpc.server(ThreadPoolExecutor(4), [grpc.method_handlers_generic_handler("v1beta1.DevicePlugin", methods)])
    server.add_insecure_port(f"unix://{FOLDER}/{ENDPOINT}")
    server.start()
    with grpc.insecure_channel(f"unix://{FOLDER}/kubelet.sock") as channel:
        request = field(1, "v1beta1") + field(2, ENDPOINT) + field(3, "nvidia.com/gpu")
        channel.unary_unary("/v1beta1.Registration/Register")(request, wait_for_ready=True)
    # A kubelet that restarts empties the folder.
    while os.path.exists(f"{FOLDER}/{ENDPOINT}"):
        time.sleep(1)
    server.stop(0)


signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
if not os.path.exists("/dev/nvidia0"):
    print("No devices found. Waiting indefinitely.", file=sys.stderr)
    signal.pause()
while True:
    serve()
