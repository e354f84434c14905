ladle_needs(krb5 krb5-gssapi libcrypto)
