"""Docker: images, containers and Compose."""
