"""A saved model over HTTP, for programs on this machine alone. It needs `pip install starlette uvicorn`.

    python examples/serve.py model.npz 8000
    curl -d '{"text": "My parcel is late"}' 'http://127.0.0.1:8000/predict?top=3'

The body is one row or a list of rows, and the answer has the same shape. There is no login, so put a proxy that has
one in front before you open it to other machines.
"""

import json
import sys

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

import labelweave as lw

MOST_BYTES = 2**20


def application(model_path: str) -> Starlette:
    model = lw.load_model(model_path)

    async def predict(request: Request) -> JSONResponse:
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > MOST_BYTES:
                return JSONResponse({"error": f"a request may hold at most {MOST_BYTES:,} bytes"}, 413)
        try:
            given, top = json.loads(body), request.query_params.get("top")
            rows = given if isinstance(given, list) else [given]
            # A loaded model can serve several threads, and so does not hold up other requests.
            answers = await run_in_threadpool(lw.predict_records, model, rows, int(top) if top else None)
            return JSONResponse(answers if isinstance(given, list) else answers[0])
        except (ValueError, RecursionError) as error:  # labelweave's errors are ValueErrors too.
            return JSONResponse({"error": str(error)}, 400)

    # Checking the host's name keeps a web page from reaching this server through a name of its own.
    local_only = Middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])
    return Starlette(routes=[Route("/predict", predict, methods=["POST"])], middleware=[local_only])


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit("usage: serve.py MODEL [PORT]")
    uvicorn.run(application(sys.argv[1]), host="127.0.0.1", port=int(sys.argv[2]) if sys.argv[2:] else 8000)
