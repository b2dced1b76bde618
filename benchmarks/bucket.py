"""What a bucket costs beside the home folder: in a turn, and in uploads."""

from statistics import median

from benchmarks.fixtures import edit, read, readable_repository, time_agent
from tests.support.bucket import Relay, S3Server
from tests.support.hosts import start_host, use_bucket

TURNS, REPEATS, FILES = 60, 3, 50_000


def measure(rig):
    readable_repository(rig, filler=4940)
    rig.start_worker("bench")
    in_home = dict(rig.env)
    with S3Server(rig.folder / "s3") as s3:
        use_bucket(rig, s3, "bucket")
        start_host(rig, "bucket", rig.folder)
        in_bucket = rig.env

        def timed(env, action):
            rig.env = env
            return time_agent(rig, TURNS, action, env.get("BURNISH_TASK_QUEUE", "bench"))[0]

        for name, action, most in (("a reading turn", read, 1.5), ("an edit's turn", edit, 2)):
            # By turns, so that both meet the same load. The first pair warms up.
            pairs = [(timed(in_home, action), timed(in_bucket, action)) for _ in range(REPEATS + 1)][1:]
            home, bucket = map(median, zip(*pairs, strict=True))
            result = f"{bucket:.1f} ms; home folder {home:.1f} ms; {bucket / home:.2f}"
            yield f"{name} with a bucket", result, f"at most {most}", bucket <= most * home
        yield uploads(rig, s3)


def uploads(rig, s3):
    """All that the start command sends, git objects or not."""
    repo, sent = readable_repository(rig, filler=FILES), []
    rig.cast()
    for number in range(2):
        repo.commit({"lib/0/0/m0.py": f"value = -{number}\n"})
        repo.write({"notes.txt": f"Uncommitted, {number}.\n"})
        with Relay(s3) as relay:
            started = rig.edit("--detach", env={"AWS_ENDPOINT_URL": relay.url})
        sent.append(relay.bytes_put)
        assert rig.json("attach", started["run"]).code == 0
    first, second = sent
    result = f"{second / 1e3:.1f} kB; first {first / 1e6:.1f} MB; {second / first:.2%}"
    return f"upload of a second run, {FILES:,} files", result, "under 1%", second < first / 100
