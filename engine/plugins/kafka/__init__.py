"""Apache Kafka, on librdkafka."""
