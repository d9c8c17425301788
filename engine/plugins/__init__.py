"""Task and trigger types. `io.kestra.plugin.aws.s3.Upload` is the class `Upload` in `engine.plugins.aws.s3`."""
