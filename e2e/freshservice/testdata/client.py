"""Calls get_tickets with the official SDK, which checks each result against the tool's outputSchema."""

import asyncio
import json
import os
import sys

import httpx
from mcp import ClientSession
from mcp.client.streamable_http import streamable_http_client


async def main(url: str) -> None:
    headers = {"Authorization": "Bearer " + os.environ["TOKEN"]}
    async with (
        httpx.AsyncClient(headers=headers, timeout=30) as http,
        streamable_http_client(url, http_client=http) as (read, write, _),
        ClientSession(read, write) as session,
    ):
        await session.initialize()
        schema = next(t.outputSchema for t in (await session.list_tools()).tools if t.name == "get_tickets")
        result = await session.call_tool("get_tickets", {})

        # The SDK holds this same dict, so a demand that no result meets shows that its check runs.
        schema["required"] = ["absent"]
        try:
            await session.call_tool("get_tickets", {})
            control = "passed"
        except RuntimeError as error:
            control = str(error)
        print(json.dumps({"isError": result.isError, "structured": result.structuredContent, "control": control}))


asyncio.run(main(sys.argv[1]))
