ladle_needs(libcurl) # only its header: net/http.c loads the library when it is needed
ladle_plugin(fs_driver s3_driver)
