#include "codec/lzo.h"

#include <dlfcn.h>

bool lzo_load(lzo *self, error *err)
{
    self->library = dlopen("liblzo2.so.2", RTLD_NOW | RTLD_LOCAL);
    if (self->library != NULL) {
        self->compress = (lzo_function *)dlsym(self->library, "lzo1x_1_compress");
        self->decompress = (lzo_function *)dlsym(self->library, "lzo1x_decompress_safe");
        if (self->compress != NULL && self->decompress != NULL)
            return true;
    }
    error_set(err, "LZO compression needs the library liblzo2.so.2");
    return error_hint(err, "install the package liblzo2-2 (Debian) or lzo (Red Hat)");
}

void lzo_unload(lzo *self)
{
    if (self->library != NULL)
        dlclose(self->library);
}
