"""A fleet on Apache Spark."""
