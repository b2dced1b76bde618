from tests.support.cast import notes, run, turns


def test_no_secret_reaches_a_prompt_a_history_a_log_a_report_or_a_commit(alone, repo):
    repo.write({".env": "TOKEN=CANARY-in-the-file\n", "deploy/id_rsa": "CANARY-key\n"})
    look = "env; cat .env deploy/id_rsa; env > seen.txt"
    cast = alone.cast(notes=turns(run(look), notes()))

    result = alone.edit(verify="env", env={"ANTHROPIC_API_KEY": "sk-CANARY-1234", "DATABASE_URL": "pg://u:CANARY@db/x"})

    assert result.code == 0 and ".env (named like a secret), deploy/id_rsa (named like a secret)" in result.err
    assert {request.key for request in cast.requests} == {"sk-CANARY-1234"} and "CI=1" in cast.requests[1].results[0]
    stored = b"".join(path.read_bytes() for path in alone.home.rglob("*") if path.is_file())
    seen = b"".join(request.raw for request in cast.requests) + repo.git("log", "-p", result["branch"]).encode()
    assert b"CANARY" not in stored + seen + (result.out + result.err).encode()
    assert alone.home.stat().st_mode & 0o777 == 0o700
