"""The prompt cache, by its documented rules, so that simulated costs mean something."""

import time

from cli.demo.messages import Request

_SHORTEST_TOKENS = 1024
_LOOKS_BACK_BLOCKS = 20
_LASTS_SECONDS = 300


class PromptCache:
    def __init__(self) -> None:
        self._expiry: dict[str, float] = {}

    def usage(self, request: Request) -> dict[str, int]:
        """As of the request's arrival: it reads the longest prefix that an earlier request wrote at a breakpoint."""
        prefixes, breakpoints = request.prefixes, self._breakpoints(request)
        near = (prefix for at in breakpoints for prefix in prefixes[max(at - _LOOKS_BACK_BLOCKS, 0) : at + 1])
        read = max((one.tokens for one in near if self._expiry.get(one.digest, 0) > time.monotonic()), default=0)
        cached = prefixes[breakpoints[-1]].tokens if breakpoints else 0
        return {
            "input_tokens": prefixes[-1].tokens - cached,
            "cache_creation_input_tokens": cached - read,
            "cache_read_input_tokens": read,
        }

    def write(self, request: Request) -> None:
        """To be called when the response begins, which is when its entries become usable."""
        for at in self._breakpoints(request):
            self._expiry[request.prefixes[at].digest] = time.monotonic() + _LASTS_SECONDS

    @staticmethod
    def _breakpoints(request: Request) -> list[int]:
        return [
            at
            for at, one in enumerate(request.prefixes)
            if "cache_control" in one.block and one.tokens >= _SHORTEST_TOKENS
        ]
