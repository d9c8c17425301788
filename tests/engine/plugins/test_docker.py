from tests.support.programs import find_tool, stand_in
from tests.support.tasks import failure, outputs, run_task

TINY = "FROM scratch\nARG WORD\nLABEL word=$WORD\nCOPY note /"


async def test_an_image_is_built_pushed_and_pulled_with_a_login(workspace, docker, registry):
    name, login = f"{registry.address}/team/app", {"credentials": registry.credentials}
    built = await outputs(
        workspace,
        "docker.Build",
        dockerfile=TINY,
        inputFiles={"note": "x"},
        buildArgs={"WORD": "hi"},
        tags=[f"http://{name}"],
        push=True,
        **login,
    )
    await outputs(workspace, "docker.Tag", sourceImage=name, targetImage=f"{name}:2")
    await outputs(
        workspace, "docker.Push", tags=[f"{name}:2"], config={"auths": {registry.address: registry.credentials}}
    )
    await outputs(workspace, "docker.Rm", imageIds=[built["imageId"]], force=True)

    refused = await failure(
        workspace, "docker.Pull", image="team/app:2", credentials=registry.credentials | {"password": "no"}
    )
    await outputs(workspace, "docker.Pull", image="team/app:2", **login)

    assert refused.startswith(f"could not pull {name}:2")
    assert docker.api.inspect_image(f"{name}:2")["Config"]["Labels"] == {"word": "hi"}


async def test_a_failed_build_says_why(workspace, docker):
    assert "note" in await failure(workspace, "docker.Build", dockerfile=TINY, tags=["broken"])


async def test_run_keeps_the_images_entry_point(workspace, docker):
    await outputs(
        workspace, "docker.Build", dockerfile='FROM ubuntu\nENTRYPOINT ["echo", "said"]', tags=["parrot"], pull=False
    )

    execution = await run_task(workspace, "docker.Run", containerImage="parrot", commands=["$HOME"])

    assert execution.log("task") == ["said $HOME"]


async def test_a_container_left_running_is_stopped_by_its_id(workspace, docker):
    started = await outputs(workspace, "docker.Run", containerImage="ubuntu", commands=["sleep", "600"], wait=False)
    assert [each["State"] for each in docker.containers()] == ["running"]

    await outputs(workspace, "docker.Stop", containerId=started["taskRunner"]["containerId"], kill=True)

    assert docker.containers() == []


async def test_compose_takes_down_what_an_earlier_task_brought_up(workspace, docker):
    stand_in(workspace, "docker", f'shift; exec {find_tool("docker-compose")} "$@"')
    workspace.environment["DOCKER_API_VERSION"] = docker.api.api_version
    stack = "services: {idle: {image: ubuntu, command: sleep 600, network_mode: none, stop_signal: SIGKILL}}"

    await outputs(workspace, "docker.Compose", composeFile=stack, composeArgs=["up", "-d"])
    assert len(docker.containers()) == 1
    await outputs(workspace, "docker.Compose", composeFile=stack, composeArgs=["down"])

    assert docker.containers() == []
