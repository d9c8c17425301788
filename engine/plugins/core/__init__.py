"""The types that come with Kestra itself: `io.kestra.plugin.core`."""
