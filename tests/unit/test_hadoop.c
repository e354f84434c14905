#include "unit.h"

#include <stdlib.h>

#include "fs/hadoop/short_name.h"
#include "fs/hadoop/site.h"
#include "fs/hadoop/tokens.h"
#include "fs/hdfs/packet.h"
#include "fs/umask.h"
#include "fs/webhdfs/truststore.h"
#include "net/sasl.h"

#define BYTES(text) ((slice){(const uint8_t *)(text), sizeof(text) - 1})

static void short_names(void **state)
{
    (void)state;
    static const char rules[] = "RULE:[2:$1/$2@$0](nn/.*@A\\.COM)s/.*/hdfs/\n"
                                "  RULE:[1:$1@$0](.*@\\QB.COM\\E$)s/@\\QB.COM\\E$///L\n"
                                "  RULE:[1:$1](svc\\d+)s/(s)vc/$1-/g RULE:[2:$2] DEFAULT";
    static const char *const cases[][2] = {
        {"nn/host@A.COM", "hdfs"},  {"Ann@B.COM", "ann"}, {"Ann@BxCOM", "Ann"}, {"svc12@C", "s-12"},
        {"etl/edge@A.COM", "edge"}, {"bob@A.COM", "bob"}, {"plain", "plain"}};
    arena memory = {0};
    error err;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *name = hadoop_short_name(cases[i][0], rules, "A.COM", &memory, &err);
        assert_done(name != NULL);
        assert_string_equal(name, cases[i][1]);
    }
    assert_null(hadoop_short_name("bob@A.COM", "RULE:nonsense", "A.COM", &memory, &err));
    assert_non_null(strstr(err.message, "auth_to_local"));
    arena_free(&memory);
}

static void umasks(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        unsigned umask;
    } cases[] = {
        {"022", 022}, {"7", 07}, {"u=rwx,g=rx,o=", 027}, {"a+rwx,o-w", 02}, {"ug=rw", 0117}};
    error err;
    unsigned umask;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_done(umask_parse(cases[i].text, &umask, &err));
        assert_int_equal(umask, cases[i].umask);
    }
    static const char *const bad[] = {"", "8", "1777", "u", "u=rq", "u=r,"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(umask_parse(bad[i], &umask, &err));
}

/* The check values that catalogues of CRCs give. */
static void checksums(void **state)
{
    (void)state;
    uint8_t sums[8];
    checksums_compute((checksum_scheme){CHECKSUM_CRC32, 9}, BYTES("123456789"), sums);
    assert_memory_equal(sums, "\xcb\xf4\x39\x26", 4);
    checksum_scheme scheme = {CHECKSUM_CRC32C, 9};
    checksums_compute(scheme, BYTES("123456789abc"), sums);
    assert_memory_equal(sums, "\xe3\x06\x92\x83", 4);
    assert_int_equal(checksums_verify(scheme, BYTES("123456789abc"), sums), 12);
    assert_int_equal(checksums_verify(scheme, BYTES("123456789abd"), sums), 9);
}

static void acknowledgements(void **state)
{
    (void)state;
    packet_ack ack;
    assert_true(packet_parse_ack(BYTES("\x08\x03\x10\x00\x10\x01\x18\x00\x22\x02\x00\x01"), &ack));
    assert_true(ack.sequence == -2 && ack.replies == 2 && ack.bad_node == 1 && ack.status == 1);
    assert_false(packet_parse_ack(BYTES("\x08\x02"), &ack));
    assert_false(packet_parse_ack(BYTES("\x08\x02\x10\x00\x22\x7f"), &ack));
}

#define CHALLENGE "realm=\"r\",nonce=\"n\",qop=\"auth,auth-int\",charset=utf-8,maxbuf=100"

static void digest_refuses_weak_or_false_servers(void **state)
{
    (void)state;
    error err;
    buffer response = {0};
    sasl_client *client;
    assert_done(sasl_open_digest("user", "secret", "hdfs/0", SASL_PRIVACY, &client, &err));
    assert_false(sasl_step(client, BYTES(CHALLENGE), &response, &err));
    assert_non_null(strstr(err.message, "but the settings ask for privacy"));
    sasl_free(client);
    assert_done(sasl_open_digest("user", "secret", "hdfs/0", 7, &client, &err));
    assert_done(sasl_step(client, BYTES(CHALLENGE), &response, &err));
    assert_int_equal(client->level, SASL_INTEGRITY);
    assert_false(
        sasl_step(client, BYTES("rspauth=00000000000000000000000000000000"), &response, &err));
    assert_false(client->complete);
    buffer wrapped = {0}; /* our own message, sent back to us */
    assert_done(sasl_wrap(client, BYTES("message"), &wrapped, &err));
    assert_false(sasl_unwrap(client, buffer_slice(&wrapped), &response, &err));
    sasl_free(client);
    buffer_free(&wrapped);
    buffer_free(&response);
}

static bool parse_tokens(slice bytes)
{
    arena memory = {0};
    error err;
    Pb__TokenFile *tokens;
    bool parsed = hadoop_parse_tokens(bytes, &memory, &tokens, &err);
    for (size_t i = 0; parsed && i < tokens->n_entries; i++) {
        if (tokens->entries[i]->token != NULL)
            hadoop_token_owner(tokens->entries[i]->token, &memory, &err);
    }
    arena_free(&memory);
    return parsed;
}

static bool parse_truststore(slice bytes)
{
    buffer pem = {0};
    error err;
    bool parsed = truststore_to_pem(bytes, "", &pem, &err);
    buffer_free(&pem);
    return parsed;
}

static bool parse_challenge(slice bytes)
{
    buffer response = {0};
    error err;
    sasl_client *client = NULL;
    bool parsed = sasl_open_digest("user", "secret", "hdfs/0", 7, &client, &err) &&
                  sasl_step(client, bytes, &response, &err);
    sasl_free(client);
    buffer_free(&response);
    return parsed;
}

static bool parse_header(slice bytes)
{
    packet_header header;
    return packet_parse_header(bytes, &header);
}

/* The sanitizers judge: damage may be accepted or refused, but must not be read past. */
static void survive_damage(bool (*parse)(slice), slice good)
{
    assert_true(parse(good));
    uint64_t seed = 1;
    size_t refused = 0;
    for (int round = 0; round < 2000; round++) {
        size_t length = round % 2 ? good.length : 1 + next_random(&seed) % good.length;
        uint8_t *copy = malloc(length);
        if (copy == NULL)
            abort();
        memcpy(copy, good.data, length);
        copy[next_random(&seed) % length] = (uint8_t)next_random(&seed);
        refused += !parse((slice){copy, length});
        free(copy);
    }
    assert_true(refused > 0);
}

static void damaged_input(void **state)
{
    (void)state;
    survive_damage(parse_tokens, BYTES("HDTS\0\1\1a\5\0\3bob\2pw\1k\1s\0"));
    survive_damage(parse_tokens, BYTES("HDTS\1\25\n\23\22\21\n\5\0\3bob\22\2pw\32\1k\42\1s"));
    survive_damage(parse_truststore, BYTES("\xfe\xed\xfe\xed\0\0\0\2\0\0\0\1\0\0\0\2\0\1n12345678"
                                           "\0\5X.509\0\0\0\3der"));
    survive_damage(parse_challenge, BYTES(CHALLENGE));
    uint8_t header[PACKET_HEADER_SIZE];
    packet_put_header(&(packet_header){512, 7, false, 100}, 4, header);
    survive_damage(parse_header, slice_between(header + 6, header + sizeof header));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(short_names),
        cmocka_unit_test(umasks),
        cmocka_unit_test(checksums),
        cmocka_unit_test(acknowledgements),
        cmocka_unit_test(digest_refuses_weak_or_false_servers),
        cmocka_unit_test(damaged_input),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
