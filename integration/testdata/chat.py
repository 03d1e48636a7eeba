"""A socket.io server that only polls. It greets every user when /greet is asked for."""
import sys

import socketio
from aiohttp import web

server = socketio.AsyncServer(transports=["polling"], ping_interval=300, ping_timeout=300)


async def page(request):
    return web.Response(text="content of " + request.path, content_type="text/html")


async def greet(request):
    await server.emit("greeting")
    return await page(request)


application = web.Application()
server.attach(application)
application.router.add_get("/greet", greet)
application.router.add_get("/", page)
web.run_app(application, host="127.0.0.1", port=int(sys.argv[1]), print=None)
