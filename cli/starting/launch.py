"""A Launch for commands that put their request together themselves: it also prints, follows and exits."""

from typing import NoReturn

from pydantic import BaseModel

from cli.display.console import announce
from cli.following import follow
from client.starting import launch
from client.starting.started import Started


class Launch(launch.Launch):
    def start(self, request: BaseModel, *, runs_commands: bool) -> Started:
        started = super().start(request, runs_commands=runs_commands)
        announce(started.facts)
        return started

    def follow(self, *, detach: bool, as_json: bool) -> NoReturn:
        follow(self.store, detach=detach, as_json=as_json)
