"""Prints the results of Spark SQL queries as JSON. Arguments: a folder, a metastore URI, queries.

It is a program because a process's Spark has one catalog, and other tests want none.
"""

import json
import sys
from pathlib import Path

from support.spark import spark_session

if __name__ == "__main__":
    folder, uri, *queries = sys.argv[1:]
    settings = {"spark.sql.catalogImplementation": "hive", "spark.hadoop.hive.metastore.uris": uri}
    with spark_session(Path(folder), settings) as spark:
        print(json.dumps([spark.sql(query).collect() for query in queries]))
