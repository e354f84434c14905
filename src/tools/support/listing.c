#include "tools/support/listing.h"

#include "transfer/settings/settings.h"

bool listing_print(const run *this_run,
                   bool (*list)(db_connection *db, text_list *names, arena *memory, error *err),
                   error *err)
{
    db_login login = {0};
    db_connection *db;
    text_list names = {0};
    bool done = settings_connect(this_run, DB_READ_ONLY, &login, &db, err) &&
                list(db, &names, &login.memory, err);
    for (size_t i = 0; done && i < names.count; i++)
        done = run_print(this_run, err, "%s\n", names.items[i]);
    db_close(db);
    db_login_free(&login);
    return done;
}
