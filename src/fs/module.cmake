ladle_needs(expat libcrypto) # expat is for base/config_xml.c
