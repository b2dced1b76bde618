"""`burnish doctor` on a healthy machine and on a sick one."""

from burnish.cli.demo.messages import HttpError


def test_doctor_makes_one_call_and_gives_remedies(burnish, repo):
    cast = burnish.cast()
    healthy = burnish("doctor")
    assert healthy.code == 0 and [line.split()[0] for line in healthy.out.splitlines()] == ["ok"] * 7
    assert len(cast.requests) == 1

    repo.write({"burnish.toml": "bugdet = 5\n"})
    burnish.cast(**{"": HttpError(401, "authentication_error")})
    sick = burnish("doctor")
    assert sick.code == 1 and 'did you mean "budget"' in sick.out and "Set a working ANTHROPIC_API_KEY" in sick.out
