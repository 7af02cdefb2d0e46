#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/base/cli.h"
#include "common/http/answer.h"
#include "common/http/proxy.h"

#define CONNECT_TIMEOUT_S 15L
#define STALL_TIMEOUT_S 300L
#define MAX_ANSWER_BYTES ((size_t)64 * KIB)

static const char help[] =
    "Usage: hiccup symbols upload --server URL [OPTION]... FILE...\n"
    "Send a game's debug files to hiccup-server, which then names the functions and lines in\n"
    "that build's stacks. A FILE is an unstripped executable or library, its debug file, or\n"
    "the PDB of a Windows build.\n"
    "\n"
    "      --server URL           as in https://hiccup.example.com\n"
    "      --ca-file FILE         trust these authorities instead of the system's\n"
    "      --json                 print the server's answer for each file\n"
    "\n"
    "HICCUP_TOKEN holds the key, from 'hiccup-server key add --role symbols --app NAME'.\n";

struct upload {
    CURL *curl;
    bool json;
    bool hopeless; /* the next file would fail in the same way */
};

static int report(struct upload *upload, const char *path, long status, cJSON *answer)
{
    if (status != 200 || !json_get_text(answer, "build_id", NULL)) {
        upload->hopeless = status != 413 && status != 422;
        return cli_fail("%s: the server answered %ld: %s", path, status,
                        json_get_text(answer, "error", "is it hiccup-server?"));
    }
    if (upload->json) {
        json_add_text(answer, "file", path);
        cli_print_json(cJSON_Duplicate(answer, true));
    } else {
        cli_line(stdout, "%s: build %s of %s", path, json_get_text(answer, "build_id", ""),
                 json_get_text(answer, "app", ""));
    }
    if (!json_has_text(answer, "symbols", "lines"))
        cli_note("%s has no line numbers; build it with -g and upload it before stripping, or "
                 "upload its PDB",
                 path);
    return EXIT_DONE;
}

static int send_file(struct upload *upload, const char *path, FILE *file, off_t size)
{
    struct http_answer text = {.max_bytes = MAX_ANSWER_BYTES};
    curl_easy_setopt(upload->curl, CURLOPT_READDATA, file);
    curl_easy_setopt(upload->curl, CURLOPT_INFILESIZE_LARGE, (curl_off_t)size);
    http_keep_answer(upload->curl, &text);
    CURLcode result = curl_easy_perform(upload->curl);
    long status = 0;
    curl_easy_getinfo(upload->curl, CURLINFO_RESPONSE_CODE, &status);

    cJSON *answer = json_parse(buffer_text(&text.body), text.body.size);
    upload->hopeless = result != CURLE_OK;
    int exit_status = result != CURLE_OK
                          ? cli_fail("cannot upload %s: %s", path, curl_easy_strerror(result))
                          : report(upload, path, status, answer);
    cJSON_Delete(answer);
    buffer_free(&text.body);
    return exit_status;
}

static int upload_file(struct upload *upload, const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return cli_fail("%s is not a file", path);
    FILE *file = fopen(path, "re");
    if (!file)
        return cli_fail("cannot read %s: %s", path, strerror(errno));
    int exit_status = send_file(upload, path, file, status.st_size);
    fclose(file);
    return exit_status;
}

static CURL *connect_to(const char *server, const char *token, const char *ca_file)
{
    size_t length = strlen(server);
    char *url = xprintf("%.*s/api/v1/symbols", (int)length - (server[length - 1] == '/'), server);
    CURL *curl = curl_easy_init();
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_UPLOAD, 1L);
    curl_easy_setopt(curl, CURLOPT_HTTPAUTH, (long)CURLAUTH_BEARER);
    curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, token);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, CONNECT_TIMEOUT_S);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, STALL_TIMEOUT_S);
    http_set_proxy_and_trust(curl, url, "", ca_file);
    free(url);
    return curl;
}

static int run(int argc, char **argv)
{
    static const struct option options[] = {
        {"server", required_argument, NULL, 's'},
        {"ca-file", required_argument, NULL, 'c'},
        {"json", no_argument, NULL, 'j'},
        {0},
    };
    struct upload upload = {0};
    const char *server = "", *ca_file = "", *token = getenv("HICCUP_TOKEN");
    for (int option; (option = cli_option(argc, argv, "", options)) != -1;) {
        if (option == 's')
            server = optarg;
        else if (option == 'c')
            ca_file = optarg;
        else
            upload.json = true;
    }
    if (optind + 2 > argc || strcmp(argv[optind], "upload") != 0)
        return cli_misuse("say 'upload', and name at least one file");
    if (strncmp(server, "https://", strlen("https://")) != 0 &&
        strncmp(server, "http://", strlen("http://")) != 0)
        return cli_misuse("--server must be a URL that starts with https:// or http://");
    if (!token || !*token || strpbrk(token, " \t\r\n"))
        return cli_misuse("set HICCUP_TOKEN to a key with the role symbols, and nothing else");

    upload.curl = connect_to(server, token, ca_file);
    int exit_status = EXIT_DONE;
    for (int i = optind + 1; i < argc && !upload.hopeless; i++)
        if (upload_file(&upload, argv[i]) != EXIT_DONE)
            exit_status = EXIT_FAILED;
    curl_easy_cleanup(upload.curl);
    return exit_status;
}

const struct command command_symbols = {
    .name = "symbols",
    .summary = "Upload a game's debug files to hiccup-server",
    .help = help,
    .run = run,
};
