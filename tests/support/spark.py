"""A small local Spark, as a second implementation of the file formats."""

import os
import sys
from contextlib import contextmanager

from support.tools import LIGHT_JVM, maven_classpath


@contextmanager
def spark_session(folder, settings=None):
    """Keeps its files in `folder`. A process can have only one at a time."""
    import pyspark
    from pyspark.sql import SparkSession

    avro = maven_classpath(
        "spark-avro", [f"org.apache.spark:spark-avro_2.13:{pyspark.__version__}"], ["*:*"]
    )
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    java = [*LIGHT_JVM, "-Duser.timezone=UTC", f"-Dderby.system.home={folder}"]
    defaults = {
        "spark.master": "local[1]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": "1g",
        "spark.driver.extraClassPath": avro,
        "spark.driver.extraJavaOptions": " ".join(java),
        "spark.local.dir": str(folder),
        "spark.log.level": "ERROR",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.adaptive.enabled": "false",
        "spark.sql.codegen.wholeStage": "false",  # compiling takes longer than our tables do
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
    }
    builder = SparkSession.builder
    for name, value in (defaults | (settings or {})).items():
        builder = builder.config(name, value)
    session = builder.getOrCreate()
    try:
        yield session
    finally:
        session.stop()


@contextmanager
def java_zone(spark, name):
    """Makes Spark read and write as on a machine in that time zone."""
    zones = spark._jvm.java.util.TimeZone
    try:
        zones.setDefault(zones.getTimeZone(name))
        spark.conf.set("spark.sql.session.timeZone", name)
        yield
    finally:
        zones.setDefault(zones.getTimeZone("UTC"))
        spark.conf.set("spark.sql.session.timeZone", "UTC")
