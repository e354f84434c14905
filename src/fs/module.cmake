ladle_needs(libcrypto)
