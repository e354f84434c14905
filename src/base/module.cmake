ladle_needs(expat jansson libcrypto libxxhash)
