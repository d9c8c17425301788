"""Ansible's command line."""

from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import structs

from engine.execution.files import place_input_files, store_output_files
from engine.model.base import Code, Later
from engine.plugins.scripts.job_task import ScriptOutput
from engine.plugins.scripts.task import CommandsTask
from engine.runners.job import Job

_CONFIG = "[defaults]\nlog_path = ./log\ncallback_plugins = ./callback_plugins\nlibrary = ./library\n"
_REPORT = "ansible-playbook-"  # the callback prints each playbook's report under a name that starts so
_MODULE = """#!/usr/bin/python
from ansible.module_utils.basic import AnsibleModule

module = AnsibleModule(argument_spec={"outputs": {"type": "dict", "required": True}}, supports_check_mode=True)
module.exit_json(changed=False, outputs=module.params["outputs"])
"""


class AnsibleOutput(ScriptOutput):
    playbooks: Annotated[list[Any], "For each playbook its `plays`, their `tasks`, and the result on their `hosts`."]


class AnsibleCLI(CommandsTask, tag="io.kestra.plugin.ansible.cli.AnsibleCLI"):
    """Run Ansible commands; `vars.outputs` has the results. The default image is `cytopia/ansible:latest-tools`."""

    default_image = "cytopia/ansible:latest-tools"
    tested_with = "ansible-core as a local process"
    is_tool = True

    ansible_config: Annotated[Later[str] | None, "The text of `ansible.cfg`.", Code("ini")] = None
    outputs_mode: Annotated[
        Literal["ALL", "EXPLICIT"], "Give every result, or only what the playbook passes to the `kestra` module."
    ] = "ALL"
    output_log_file: Annotated[bool, "Store Ansible's log as the file `log`."] = False
    auto_install_python_requirements: Annotated[bool, "Install `requirements.txt` if it is there."] = True
    auto_install_galaxy_requirements: Annotated[bool, "Install `requirements.yml` if it is there."] = True

    Output = AnsibleOutput

    def script_commands(self, job: Job) -> list[str]:
        callback = Path(__file__).with_name("kestra_logger.py.in").read_text(encoding="utf-8")
        files = {"callback_plugins/kestra_logger.py": callback, "library/kestra.py": _MODULE}
        if "ansible.cfg" not in job.input_files:
            files["ansible.cfg"] = job.resolve(self.ansible_config, _CONFIG)
        place_input_files(job.context, job.folder, files)
        # Unless it is named, Ansible passes over the file in a folder that all may write to, as in a container.
        job.env |= {"ANSIBLE_CONFIG": f"{job.folder}/ansible.cfg", "KESTRA_OUTPUTS_MODE": self.outputs_mode.lower()}
        if self.auto_install_python_requirements and (job.folder / "requirements.txt").is_file():
            job.before.append(job.localise("pip install -r requirements.txt"))
        if self.auto_install_galaxy_requirements:
            job.before.append("[ ! -f requirements.yml ] || ansible-galaxy install -r requirements.yml")
        # Kestra gives each command a shell of its own.
        return [f"(set +e; {command}\n)" for command in super().script_commands(job)]

    async def collect(self, job: Job, *, passed: bool) -> dict[str, str]:
        files = await super().collect(job, passed=passed)
        if self.output_log_file and "log" not in files:
            files |= await job.context.blocking(store_output_files, job.context, job.folder, ["log"], False)
        return files

    async def conclude(self, job: Job, output: ScriptOutput) -> AnsibleOutput:
        reports = [output.vars.pop(name) for name in list(output.vars) if name.startswith(_REPORT)]
        playbooks = [{"plays": report["plays"]} for report in reports]
        if self.outputs_mode == "EXPLICIT":
            output.vars["outputs"] = {name: value for report in reports for name, value in report["outputs"].items()}
        else:
            output.vars["outputs"] = [result for report in reports for result in report["outputs"]]
        output.vars["playbooks"] = playbooks
        return AnsibleOutput(**structs.asdict(output), playbooks=playbooks)
