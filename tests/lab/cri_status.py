"""Print a daemon's CRI settings using the real gRPC library, as a check on the collection's own small client."""

import json
import sys
import time

import grpc

for _ in range(100):
    try:
        with grpc.insecure_channel(f"unix://{sys.argv[1]}") as channel:
            answer = channel.unary_unary("/runtime.v1.RuntimeService/Status")(b"\x08\x01", timeout=10)
    except grpc.RpcError as error:
        if "not initialized yet" not in error.details():
            break
        time.sleep(0.1)
    else:
        text = answer[answer.index(b'{"containerd"') :].decode(errors="replace")
        print(json.dumps(json.JSONDecoder().raw_decode(text)[0]))
        sys.exit()
print("null")
