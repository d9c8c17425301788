import json

from engine.runners.daemons import candidates


def test_docker_host_is_the_only_candidate_when_set():
    assert candidates({"DOCKER_HOST": "unix:///mine.sock", "XDG_RUNTIME_DIR": "/run/me"}) == ["unix:///mine.sock"]


def test_the_current_context_comes_before_the_rootless_and_podman_sockets(tmp_path):
    for name in ("chosen", "other"):
        folder = tmp_path / ".docker/contexts/meta" / name
        folder.mkdir(parents=True)
        endpoints = {"docker": {"Host": f"unix:///{name}.sock"}}
        (folder / "meta.json").write_text(json.dumps({"Name": name, "Endpoints": endpoints}))
    (tmp_path / ".docker/config.json").write_text('{"currentContext": "chosen"}')

    assert candidates({"HOME": str(tmp_path), "XDG_RUNTIME_DIR": "/run/me"})[:3] == [
        "unix:///chosen.sock",
        "unix:///run/me/docker.sock",
        "unix:///run/me/podman/podman.sock",
    ]
