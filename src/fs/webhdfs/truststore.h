/* The certificates that Hadoop's own client trusts. */
#pragma once

#include "base/buffer.h"
#include "base/context.h"

/* Makes a PEM file in memory from the store in ssl.client.truststore.location, which is a property
 * or stands in ssl-client.xml. Leaves *descriptor alone if there is no such store. */
bool truststore_open(const context *job, int *descriptor, error *err);

/* Appends the certificates of a JKS, JCEKS, PKCS #12 or PEM store. */
bool truststore_to_pem(slice store, const char *password, buffer *pem, error *err);
