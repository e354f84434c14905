# In the order in which `ladle help` lists them.
ladle_plugin(tool import_tool import_all_tables_tool export_tool job_tool merge_tool
  show_tool verify_tool check_tool eval_tool list_databases_tool list_tables_tool
  create_hive_table_tool codegen_tool bundle_tool worker_tool version_tool help_tool)
