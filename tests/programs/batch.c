/* Runs many command lines in one MPI job, since starting ranks and GPU contexts takes far longer
 * than a small case does. Each line of input is {"ranks", "environment", "folder", "argv"}. After
 * the command's own output comes a line {"status": N, "message": TEXT}. */
#include "src/cli/invocation.h"
#include "src/command/parsing.h"
#include "src/core/timing.h"
#include "src/format/file.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAX_WORDS = 64 };

static json *next_request(const struct team *world)
{
    char line[1 << 14] = "";
    if (world->rank == 0 && !fgets(line, sizeof line, stdin))
        *line = '\0';
    team_rest(world);
    team_broadcast(world, line, sizeof line);
    return json_tokener_parse(line);
}

static enum status run(const json *words, const struct team *team, struct error *error)
{
    char *argv[MAX_WORDS + 1] = {"cudist"};
    int argc = 1;
    for (; argc < MAX_WORDS && json_item(words, argc - 1); argc++)
        argv[argc] = (char *)json_show(json_item(words, argc - 1));
    struct options options;
    struct invocation invocation = {0};
    bool ok = options_parse(&options, argc, argv, error);
    if (ok) {
        ok = invocation_run(&invocation, &options, team, timing_now(), error) &&
             invocation_deliver(&invocation, error);
        invocation_close(&invocation);
    }
    options_free(&options);
    if (ok)
        *error->text = '\0';
    return ok ? invocation.status : error->status;
}

static void answer(enum status status, const struct error *error)
{
    json *reply = json_map();
    json_put(reply, "status", json_count(status));
    json_put(reply, "message", json_text(error->text));
    puts(json_show(reply));
    fflush(stdout);
    json_object_put(reply);
}

int main(void)
{
    struct team world, team;
    formats_enter();
    team_start(&world);
    for (json *request; (request = next_request(&world)); json_object_put(request)) {
        struct error error;
        if (chdir(json_show_at(request, "folder")) < 0)
            abort();
        json_object_object_foreach(json_at(request, "environment"), name, value)
        {
            if (value)
                setenv(name, json_show(value), 1);
            else
                unsetenv(name);
        }
        if (!team_select(&world, world.rank < json_number_at(request, "ranks"), 0, &team))
            continue;
        const enum status status = run(json_at(request, "argv"), &team, &error);
        if (world.rank == 0)
            answer(status, &error);
        team_release(&team);
    }
    team_finish(&world);
    return 0;
}
