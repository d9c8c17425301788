"""Files and commands on other machines, and files on this one."""
