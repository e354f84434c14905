ladle_needs(odbc odbcinst libcrypto)
