ladle_needs(libisal)
ladle_plugin(format parquet_format)
