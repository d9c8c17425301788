"""Amazon S3, and the parts of it that MinIO's types share."""
