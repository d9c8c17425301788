"""Git: cloning, and keeping the workspace and a repository in step."""
